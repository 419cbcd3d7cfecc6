import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { draftBox, promptText } from "@pairls/panel/focus";

export function useMedia(query: string): boolean {
  const [list] = useState(() => matchMedia(query));
  const [matches, setMatches] = useState(list.matches);
  useEffect(() => {
    const note = (): void => setMatches(list.matches);
    list.addEventListener("change", note);
    return () => list.removeEventListener("change", note);
  }, [list]);
  return matches;
}

/** Gives an element the keyboard when it appears, and gives it back when the element goes. */
export function useBorrowedFocus<Taker extends HTMLElement>(isWanted = true): RefObject<Taker> {
  const taker = useRef<Taker>(null);
  // Read while drawing, since the owner loses the keyboard once it is inert.
  const [owner] = useState(document.activeElement);
  useLayoutEffect(() => {
    if (!isWanted) return;
    taker.current?.focus();
    return () =>
      queueMicrotask(() => {
        if (document.activeElement !== document.body) return;
        if (owner instanceof HTMLButtonElement && owner.isConnected) owner.focus();
        // Not on a touch screen, where the keyboard would cover half of the chat.
        else if (matchMedia("(hover: hover)").matches) (promptText() ?? draftBox())?.focus();
      });
  }, []);
  return taker;
}
