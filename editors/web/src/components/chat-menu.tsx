// What can be done with the current chat as a whole.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Button, Icon, indexAfterKey } from "@pairls/panel/components/controls";
import type { Page } from "../model/page";
import { useBorrowedFocus } from "./hooks";

export function ChatMenu({ page }: { page: Page }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const closeOnLeaving = ({ currentTarget, relatedTarget }: JSX.TargetedFocusEvent<HTMLElement>): void => {
    if (!currentTarget.contains(relatedTarget as Node | null)) setOpen(false);
  };
  return (
    <span class="menu" onFocusOut={closeOnLeaving}>
      <button class="icon" aria-label="More" title="More" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Icon name="ellipsis" />
      </button>
      {isOpen && <Items page={page} onClose={() => setOpen(false)} />}
    </span>
  );
}

function Items({ page, onClose }: { page: Page; onClose: () => void }): JSX.Element {
  const box = useBorrowedFocus<HTMLDivElement>();
  const item = (icon: string, label: string, act: () => void): JSX.Element => (
    <Button
      look="quiet"
      icon={icon}
      label={label}
      onPress={() => {
        onClose();
        act();
      }}
    />
  );
  const steer = (event: KeyboardEvent): void => {
    if (event.key === "Escape") return onClose();
    const items = [...(box.current?.querySelectorAll("button") ?? [])];
    const next = indexAfterKey(
      event.key,
      items.findIndex((item) => item === event.target),
      items.length,
    );
    if (next !== undefined) items[next]?.focus();
  };
  return (
    <div ref={box} class="items" role="group" aria-label="This chat" tabIndex={-1} onKeyDown={steer}>
      {item("diff", "Show all changes", () => page.showSide({ kind: "whole change", turn: null }))}
      {item("repo-forked", "Fork", () => void page.panel.send("/fork"))}
      {item("desktop-download", "Export as Markdown", () => page.storedChats.export(page.panel.current, "markdown"))}
      {item("desktop-download", "Export as JSON", () => page.storedChats.export(page.panel.current, "json"))}
    </div>
  );
}
