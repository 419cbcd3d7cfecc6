import { useLayoutEffect } from "preact/hooks";

/** Looks at the element that has the keyboard while it is still there, and tells how to find its heir afterwards. */
export type Succession = (focused: HTMLElement) => (() => HTMLElement | null | undefined) | undefined;

/** Passes the keyboard on when drawing removes the element that it was being used in. */
export function useFocusSuccession(succession: Succession): void {
  const focused = document.querySelector<HTMLElement>(":focus-visible");
  const findHeir = focused && succession(focused);
  useLayoutEffect(() => {
    const isLost = focused?.isConnected === false && document.activeElement === document.body;
    if (isLost && document.hasFocus()) findHeir?.()?.focus();
  });
}

/** The part of the open prompt that is read. No key answers the prompt from there, and Tab leads to its answers. */
export function promptText(): HTMLElement | null {
  return document.querySelector(".prompt .asked");
}

export function draftBox(): HTMLElement | null {
  return document.querySelector(".composer textarea");
}
