// The frame of the review and of the whole change: beside the chat, or over it.

import type { ComponentChildren, JSX } from "preact";
import { Button } from "@pairls/panel/components/controls";
import type { Page } from "../model/page";
import { useBorrowedFocus } from "./hooks";

/** Later files start folded, so that a change to a thousand of them is drawn at once. */
export const UNFOLDED_FILES = 20;

export interface Placement {
  page: Page;
  /** Whether it takes the chat's place, for want of room beside it. */
  isCovering: boolean;
  isInert: boolean;
}

interface Props extends Placement {
  name: "Review" | "Whole change";
  heading: ComponentChildren;
  children: ComponentChildren;
}

export function SidePane({ page, isCovering, isInert, name, heading, children }: Props): JSX.Element {
  const box = useBorrowedFocus<HTMLElement>();
  const close = (): void => page.showSide(undefined);
  return (
    <section
      ref={box}
      class={`side ${name === "Review" ? "review" : ""} ${isCovering ? "is-covering" : ""}`}
      aria-label={name}
      inert={isInert}
      tabIndex={-1}
      onKeyDown={({ key }) => key === "Escape" && close()}
    >
      <header class="bar">
        <Button
          look="icon"
          icon={isCovering ? "arrow-left" : "close"}
          label={`Close the ${name.toLowerCase()}`}
          onPress={close}
        />
        {heading}
      </header>
      {children}
    </section>
  );
}
