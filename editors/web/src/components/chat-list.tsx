// The project's chats, beside the current one or in a drawer over it.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { dollars } from "@pairls/panel/model/format";
import { Button, Icon } from "@pairls/panel/components/controls";
import { COPY_ICON } from "@pairls/panel/components/copy-bar";
import type { Page } from "../model/page";
import { type Row, age, rowsOf, stateOf } from "../model/rows";
import { useBorrowedFocus } from "./hooks";
import { StateMark } from "./state-mark";

/** Each keystroke redraws, so only this many chats are drawn until the user asks for more. */
const PAGE = 50;

/** With `onClose`, it is a drawer. */
export function ChatList({ page, onClose }: { page: Page; onClose?: () => void }): JSX.Element {
  const box = useBorrowedFocus<HTMLElement>(onClose !== undefined);
  const [shown, setShown] = useState(PAGE);
  const rows = rowsOf(page);
  return (
    <aside
      ref={box}
      class={onClose ? "chats drawer" : "chats"}
      aria-label="Chats"
      tabIndex={-1}
      onKeyDown={({ key }) => key === "Escape" && onClose?.()}
    >
      <header class="bar">
        <span class="logo" role="img" aria-label="pairls" />
        <h2 title={page.project?.root}>{page.project?.name}</h2>
        {onClose && <Button look="icon" icon="close" label="Close the list" onPress={onClose} />}
      </header>
      <div class="starters">
        <Button icon="add" label="New chat" onPress={() => void page.showChat()} />
        <Button
          icon={COPY_ICON}
          label="In a copy"
          tooltip="Start a chat that works in a copy of the project"
          onPress={() => void page.startCopy()}
        />
      </div>
      <ul>
        {rows.slice(0, shown).map((row) => (
          <ChatRow key={row.id} page={page} row={row} />
        ))}
        {rows.length > shown && (
          <li>
            <Button look="quiet" label="Show older chats" onPress={() => setShown(shown + PAGE)} />
          </li>
        )}
      </ul>
    </aside>
  );
}

function ChatRow({
  page,
  row: { id, title, updatedAt, activity, hasCopy, chat },
}: {
  page: Page;
  row: Row;
}): JSX.Element {
  const [doing, setDoing] = useState<"renaming" | "deleting">();
  const item = useRef<HTMLLIElement>(null);
  const finish = (): void => {
    setDoing(undefined);
    // The form is about to go, and the keyboard would be lost with it.
    item.current?.focus();
  };
  const cost = chat?.transcript.state.cost_usd;
  const hasDraft = chat && chat !== page.panel.current && !chat.typing.isEmpty;
  const facts = [hasDraft && "draft", updatedAt && age(updatedAt), cost && dollars(cost)];
  return (
    <li ref={item} tabIndex={-1}>
      {doing === "renaming" && (
        <RowForm verb="Rename" onSubmit={(typed) => page.storedChats.rename(id, typed)} onFinish={finish}>
          <input aria-label="Title" autocomplete="off" defaultValue={title} required />
        </RowForm>
      )}
      {doing === "deleting" && (
        <RowForm verb="Delete" onSubmit={() => page.storedChats.delete(id)} onFinish={finish}>
          <p>Delete “{title}” for good? The project's files stay as they are.</p>
        </RowForm>
      )}
      {!doing && (
        <button class="heading" aria-current={chat === page.panel.current} onClick={() => void page.showChat(id)}>
          <span class="title" title={title}>
            {title}
          </span>
          <span class="facts">
            <StateMark state={stateOf({ chat, activity })} />
            {hasCopy && (
              <span class="copy-mark">
                <Icon name={COPY_ICON} />
                copy
              </span>
            )}
            <span class="rest">{facts.filter(Boolean).join(" · ")}</span>
          </span>
        </button>
      )}
      {!doing && updatedAt !== undefined && (
        <span class="tools">
          <Button look="icon" icon="edit" label={`Rename ${title}`} onPress={() => setDoing("renaming")} />
          <Button look="icon" icon="trash" label={`Delete ${title}`} onPress={() => setDoing("deleting")} />
        </span>
      )}
    </li>
  );
}

interface RowFormProps {
  verb: string;
  children: JSX.Element;
  /** Gets the text of the form's field, if it has one. */
  onSubmit: (typed: string) => void;
  onFinish: () => void;
}

function RowForm({ verb, children, onSubmit, onFinish }: RowFormProps): JSX.Element {
  const form = useRef<HTMLFormElement>(null);
  const field = (): HTMLInputElement | null | undefined => form.current?.querySelector("input");
  useLayoutEffect(() => {
    // With no field it is Cancel, so that a second press of Enter deletes nothing.
    form.current?.querySelector<HTMLElement>("input, [type=button]")?.focus();
    field()?.select();
  }, []);
  const submit = (event: Event): void => {
    event.preventDefault();
    onSubmit(field()?.value ?? "");
    onFinish();
  };
  const leaveOnEscape = (event: KeyboardEvent): void => {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    onFinish();
  };
  return (
    <form ref={form} onSubmit={submit} onKeyDown={leaveOnEscape}>
      {children}
      <div class="actions">
        <button class="primary">{verb}</button>
        <Button label="Cancel" onPress={onFinish} />
      </div>
    </form>
  );
}
