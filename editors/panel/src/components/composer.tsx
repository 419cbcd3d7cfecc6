// Where the user writes, with the chat's model, mode and cost below.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { CompletionKind } from "../protocol";
import { promptText } from "../focus";
import type { Panel } from "../model/panel";
import { Attachments, ImagePicker, attachImages } from "./attachments";
import { useCompleter } from "./completion";
import { Button, Options, indexAfterKey } from "./controls";
import { basename, compact, dollars } from "../model/format";

const ICONS: Record<CompletionKind, string> = { command: "symbol-event", file: "file", symbol: "symbol-method" };
const USUAL_AGENT = "general";
const USUAL_EFFORT = "zen";

export function Composer({ panel }: { panel: Panel }): JSX.Element {
  const chat = panel.current;
  const box = useRef<HTMLTextAreaElement>(null);
  const completer = useCompleter(panel);
  const { offer } = completer;

  useLayoutEffect(() => {
    if (panel.focusRequests > 0 && !chat.dialog) box.current?.focus();
  }, [panel.focusRequests]);

  const edited = (field: HTMLTextAreaElement): void => {
    panel.update(() => (chat.typing.draft = field.value));
    completer.ask(field.value.slice(0, field.selectionStart));
  };
  const complete = (index: number): void => {
    const [field, item] = [box.current, offer?.items[index]];
    if (!field || !offer || !item) return;
    const start = offer.text.length - offer.word.length;
    const end = Math.max(field.selectionStart, start);
    field.setRangeText(item.text.endsWith("/") ? item.text : `${item.text} `, start, end, "end");
    completer.dismiss();
    edited(field);
  };
  const send = (): void => {
    completer.dismiss();
    panel.sendDraft();
    // Drawing waits for the next frame, and a fast typist does not.
    if (box.current) box.current.value = chat.typing.draft;
  };

  /** Tells whether the key was used. */
  const press = ({ key, shiftKey }: KeyboardEvent): boolean => {
    const field = box.current;
    const isCurrent = offer && field && offer.text === field.value.slice(0, field.selectionStart);
    const isUnfinished = isCurrent && offer.items[offer.active]?.text !== offer.word;
    const next = offer && indexAfterKey(key, offer.active, offer.items.length);
    if (next !== undefined) completer.activate(next);
    else if (offer && key === "Escape") completer.dismiss();
    else if (chat.dialog && key === "Escape") panel.update(() => (chat.dialog = undefined));
    else if (shiftKey && key === "Tab" && promptText()) promptText()?.focus();
    else if (shiftKey) return false;
    else if (isCurrent && (key === "Tab" || (key === "Enter" && isUnfinished))) complete(offer.active);
    else if (key === "Enter") send();
    else if (key === "Escape" && chat.transcript.state.is_running && chat.transcript.state.prompts.length === 0)
      panel.cancel();
    else return false;
    return true;
  };

  return (
    <div
      class="composer"
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => attachImages(panel, event, event.dataTransfer)}
    >
      {offer && (
        <Options
          options={offer.items.map(({ text, detail, kind }) => ({ label: text, detail, icon: ICONS[kind] }))}
          active={offer.active}
          onPick={complete}
        />
      )}
      <Attachments panel={panel} />
      <textarea
        ref={box}
        aria-label="Message"
        enterkeyhint="send"
        placeholder={chat.transcript.state.is_running ? "Add to what pairls is doing" : "Ask, or say what to change"}
        value={chat.typing.draft}
        onInput={(event) => edited(event.currentTarget)}
        onKeyDown={(event) => !event.isComposing && press(event) && event.preventDefault()}
        onPaste={(event) => attachImages(panel, event, event.clipboardData)}
        onBlur={() => completer.dismiss()}
      />
      <Toolbar panel={panel} onSend={send} />
    </div>
  );
}

function Toolbar({ panel, onSend }: { panel: Panel; onSend: () => void }): JSX.Element {
  const { status, transcript, typing } = panel.current;
  const { used_tokens: usedTokens, cost_usd: costUsd, is_running: isRunning } = transcript.state;
  const picker = (command: string, icon: string, label: string): JSX.Element => (
    <Button
      look="quiet"
      icon={icon}
      label={label}
      tooltip={`Change with ${command}`}
      onPress={() => void panel.send(command)}
    />
  );
  const used = status?.window && usedTokens && `${compact(usedTokens)} / ${compact(status.window)}`;
  const tier = status?.tier ? ` · ${status.tier}` : "";
  const usage = [used, costUsd && dollars(costUsd)].filter(Boolean).join(" · ");
  return (
    <div class="toolbar">
      {status && picker("/mode", "shield", status.yolo ? `${status.mode}, yolo` : status.mode)}
      {status?.model && picker("/model", "sparkle", basename(status.model) + tier)}
      {status?.agent && status.agent !== USUAL_AGENT && picker("/agent", "person", status.agent)}
      {status?.effort && status.effort !== USUAL_EFFORT && picker("/effort", "type-hierarchy-sub", status.effort)}
      <span class="usage">
        {usage && (
          <Button
            look="quiet"
            label={usage}
            tooltip="Tokens in the model's window, and the chat's estimated cost"
            onPress={() => void panel.send("/context")}
          />
        )}
      </span>
      <ImagePicker panel={panel} />
      {isRunning && <Button look="icon" icon="stop-circle" label="Stop" onPress={() => panel.cancel()} />}
      {(!isRunning || typing.draft !== "") && <Button look="icon" icon="send" label="Send" onPress={onSend} />}
    </div>
  );
}
