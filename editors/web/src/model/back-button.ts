/**
 * Lets the browser's Back close what lies over the chat, by giving that an entry in the history.
 *
 * The entry stays when the user closes it in another way, and is used again or skipped. Going back to remove it would
 * take a while, and race with the next change of address.
 */
export class BackButton {
  /** `close` tells whether anything was open. */
  constructor(close: () => boolean) {
    addEventListener("popstate", ({ state }) => {
      if (state === "under" && !close()) history.back();
    });
  }

  arm(): void {
    if (history.state === "over") return;
    history.replaceState("under", "");
    history.pushState("over", "");
  }
}
