// What the agent asks of the user. Nothing here takes the focus, so no key meant for something else can answer it.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Decision, Prompt } from "../protocol";
import { diffOf } from "../model/hunks";
import type { Panel } from "../model/panel";
import { Diff } from "./code";
import { Button, Icon } from "./controls";
import { Markdown } from "./markdown";
import { escapeInvisible, pluralize } from "../model/format";

const MAX_PREVIEWED_HUNKS = 30;
const AUTO_MEANS = "Allow this, and stop asking in this chat about what stays in the sandbox";

type PromptOf<Kind> = Extract<Prompt, { kind: Kind }>;

interface Props<Asked> {
  panel: Panel;
  prompt: Asked;
}

export function PromptCard({ panel, prompt }: Props<Prompt>): JSX.Element {
  return (
    <section class="card prompt" role="group" aria-label="Prompt" aria-live="polite">
      {prompt.kind === "permission" && <Permission panel={panel} prompt={prompt} />}
      {prompt.kind === "review" && <Review panel={panel} prompt={prompt} />}
      {prompt.kind === "question" && <Question panel={panel} prompt={prompt} />}
    </section>
  );
}

function Permission({ panel, prompt }: Props<PromptOf<"permission">>): JSX.Element {
  const { command, reason, always = [], timeout_secs } = prompt;
  const isPlainCommand = command && prompt.permission === "bash";
  return (
    <>
      <h2>
        <Icon name="shield" />
        <span class="title">{isPlainCommand ? "Run this command?" : escapeInvisible(prompt.action)}</span>
        {!!timeout_secs && <Countdown deadline={prompt.created_at + timeout_secs} />}
      </h2>
      {command && <pre class="command">{escapeInvisible(command)}</pre>}
      {reason && <p class="muted reason">{escapeInvisible(reason)}</p>}
      {always.length > 0 && (
        <p class="muted rules">
          Always allow saves{" "}
          {always.map((rule) => (
            <code>{escapeInvisible(rule)}</code>
          ))}
        </p>
      )}
      <Decisions
        panel={panel}
        prompt={prompt}
        allow="Allow"
        always={always.length > 0 ? "Always allow" : undefined}
        edit={always.length > 0 ? "Edit the rule…" : undefined}
        offersAuto={prompt.offers_auto}
        deny="Deny"
      />
    </>
  );
}

function Review({ panel, prompt }: Props<PromptOf<"review">>): JSX.Element {
  const ids = new Set(prompt.hunks.map(({ id }) => id));
  const left = panel.files.flatMap(({ hunks }) => hunks).filter(({ id, state }) => ids.has(id) && state === "proposed");
  return (
    <>
      <h2>
        <Icon name="diff" />
        <span class="title">{pluralize(left.length, "proposed change")}</span>
      </h2>
      <div class="previews">
        {left.slice(0, MAX_PREVIEWED_HUNKS).map((hunk) => (
          <div key={hunk.id}>
            <p class="muted">{escapeInvisible(hunk.title)}</p>
            <Diff lines={diffOf(hunk)} />
          </div>
        ))}
        {left.length > MAX_PREVIEWED_HUNKS && <p class="muted">… and {left.length - MAX_PREVIEWED_HUNKS} more</p>}
      </div>
      <Decisions
        panel={panel}
        prompt={prompt}
        allow="Accept all"
        always="Always apply"
        offersAuto={prompt.offers_auto}
        deny="Reject all"
      />
    </>
  );
}

function Decisions({
  panel,
  prompt: { id },
  offersAuto,
  ...labels
}: Props<Prompt> & { allow: string; always?: string; edit?: string; deny: string; offersAuto?: boolean }): JSX.Element {
  const [reason, setReason] = useState("");
  const decide = (decision: Decision): void =>
    panel.answer({ id, decision, reason: (decision === "deny" && reason.trim()) || undefined });
  return (
    <>
      <div class="actions">
        <Button look="primary" label={labels.allow} onPress={() => decide("allow")} />
        {labels.always && <Button label={labels.always} onPress={() => decide("always")} />}
        {offersAuto && <Button label="Go on in auto" tooltip={AUTO_MEANS} onPress={() => decide("auto")} />}
        <Button label={labels.deny} onPress={() => decide("deny")} />
        {labels.edit && <Button look="quiet" label={labels.edit} onPress={() => decide("edit")} />}
      </div>
      <Line label="Or refuse, and say why" value={reason} onChange={setReason} onEnter={() => decide("deny")} />
    </>
  );
}

function Question({ panel, prompt: { id, text, options, is_secret } }: Props<PromptOf<"question">>): JSX.Element {
  const [typed, setTyped] = useState("");
  const answer = (text: string): void => panel.answer({ id, text });
  const [heading, ...rest] = text.trim().split("\n");
  return (
    <>
      <h2>
        <Icon name={is_secret ? "key" : "question"} />
        <span class="title">{heading}</span>
      </h2>
      {rest.length > 0 && (
        <div class="details" tabIndex={0}>
          <Markdown text={rest.join("\n")} />
        </div>
      )}
      {options.length > 0 && (
        <div class="actions">
          {options.map((option) => (
            <Button label={option} onPress={() => answer(option)} />
          ))}
        </div>
      )}
      <div class="reply">
        <Line
          label={options.length > 0 ? "Or answer in your own words" : "Your answer"}
          isSecret={is_secret}
          value={typed}
          onChange={setTyped}
          onEnter={() => answer(typed)}
        />
        {typed !== "" && <Button look="primary" label="Answer" onPress={() => answer(typed)} />}
        <Button look="quiet" label="Skip" onPress={() => panel.answer({ id, decision: "deny" })} />
      </div>
    </>
  );
}

interface LineProps {
  label: string;
  value: string;
  isSecret?: boolean;
  onChange: (value: string) => void;
  onEnter: () => void;
}

function Line({ label, value, isSecret, onChange, onEnter }: LineProps): JSX.Element {
  return (
    <input
      type={isSecret ? "password" : "text"}
      autocomplete="off"
      aria-label={label}
      placeholder={label}
      value={value}
      onInput={(event) => onChange(event.currentTarget.value)}
      onKeyDown={(event) => event.key === "Enter" && !event.isComposing && value !== "" && onEnter()}
    />
  );
}

/** `deadline` is in seconds since the Unix epoch. */
function Countdown({ deadline }: { deadline: number }): JSX.Element {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const left = Math.max(0, Math.round(deadline - now / 1000));
  return (
    <span class="countdown" role="timer" aria-live="off" title="Then the turn stops until you answer">
      {Math.floor(left / 60)}:{String(left % 60).padStart(2, "0")}
    </span>
  );
}
