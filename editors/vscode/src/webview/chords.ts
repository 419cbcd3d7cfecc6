// VS Code hears a webview's keys only after the page has acted on them, so the Y of `Ctrl+K Y` would be typed too.

/** How long VS Code waits for a chord's second key. */
const CHORD_MS = 5000;
const MODIFIERS = ["Control", "Meta", "Shift", "Alt"];

export function leaveChordsToEditor(): void {
  const isMac = navigator.userAgent.includes("Macintosh");
  let deadline = 0;
  const follow = (event: KeyboardEvent): void => {
    if (MODIFIERS.includes(event.key)) return;
    const isSecond = Date.now() < deadline;
    const isFirst = event.key === "k" && (isMac ? event.metaKey : event.ctrlKey) && !event.altKey;
    if (isFirst || isSecond) event.preventDefault();
    deadline = isFirst && !isSecond ? Date.now() + CHORD_MS : 0;
  };
  window.addEventListener("keydown", follow, { capture: true });
  window.addEventListener("blur", () => (deadline = 0));
}
