import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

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
        if (owner instanceof HTMLButtonElement && document.activeElement === document.body) owner.focus();
      });
  }, []);
  return taker;
}
