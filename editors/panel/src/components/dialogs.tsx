// The pickers and forms that slash commands answer with.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Choice, Field } from "../protocol";
import type { Dialog } from "../model/chat";
import type { Panel } from "../model/panel";
import { Button, Options, indexAfterKey } from "./controls";
import { Sentence } from "./markdown";

export function DialogCard({ panel, dialog }: { panel: Panel; dialog: Dialog }): JSX.Element {
  const card = useRef<HTMLElement>(null);
  const close = (): void => panel.update(() => (panel.current.dialog = undefined));
  const send = (command: string): void => void panel.send(command);

  useLayoutEffect(() => {
    // A slow answer must not take the keyboard from someone who has moved on.
    const isWriting = document.activeElement instanceof HTMLTextAreaElement && panel.current.typing.draft !== "";
    if (document.hasFocus() && !isWriting) card.current?.querySelector("input")?.focus();
    return () => {
      if (card.current?.contains(document.activeElement))
        panel.update(() => panel.current.dialog ?? panel.focusRequests++);
    };
  }, []);

  return (
    <section
      ref={card}
      class="card dialog"
      role="dialog"
      aria-label={dialog.title}
      onKeyDown={({ key }) => key === "Escape" && close()}
    >
      <h2>
        <span class="title">
          <Sentence text={dialog.title} />
        </span>
        <Button look="icon" icon="close" label="Dismiss" onPress={close} />
      </h2>
      {dialog.kind === "picker" ? (
        <Picker choices={dialog.choices} onPick={send} />
      ) : (
        <Form fields={dialog.fields} onSubmit={(values) => send([dialog.command, ...values].join(" "))} />
      )}
    </section>
  );
}

function Picker({ choices, onPick }: { choices: Choice[]; onPick: (command: string) => void }): JSX.Element {
  const [filter, setFilter] = useState("");
  const [active, setActive] = useState(0);
  const words = filter.toLowerCase().split(/\s+/);
  const matches = (text: string): boolean => words.every((word) => text.toLowerCase().includes(word));
  const shown = choices
    .filter(({ label, detail }) => matches(`${label} ${detail}`))
    .sort((first, second) => Number(matches(second.label)) - Number(matches(first.label)));
  const pick = (index: number): void => shown[index] && onPick(shown[index].command);

  const steer = (event: KeyboardEvent): void => {
    const next = indexAfterKey(event.key, active, shown.length);
    if (next !== undefined) setActive(next);
    else if (event.key === "Enter" && !event.isComposing) pick(active);
    else return;
    event.preventDefault();
  };
  const narrow = (text: string): void => {
    setFilter(text);
    setActive(0);
  };
  return (
    <>
      <input
        aria-label="Filter"
        placeholder="Filter"
        value={filter}
        onInput={(event) => narrow(event.currentTarget.value)}
        onKeyDown={steer}
      />
      <Options options={shown} active={active} onPick={pick} />
      {shown.length === 0 && <p class="muted">Nothing to pick.</p>}
    </>
  );
}

/** A key lives only in its input, so it is gone when the form is. Other values last while the user is in another chat. */
function Form({ fields, onSubmit }: { fields: Field[]; onSubmit: (values: string[]) => void }): JSX.Element {
  const submit = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    onSubmit([...event.currentTarget.querySelectorAll("input")].map(({ value }) => value.trim()));
  };
  return (
    <form onSubmit={submit}>
      {fields.map((field) => (
        <label>
          <span>{field.label}</span>
          <input
            type={field.is_secret ? "password" : "text"}
            autocomplete="off"
            defaultValue={field.value}
            required
            onInput={({ currentTarget }) => field.is_secret || (field.value = currentTarget.value)}
          />
        </label>
      ))}
      <div class="actions">
        <button class="primary">Submit</button>
      </div>
    </form>
  );
}
