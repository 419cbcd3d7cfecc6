// What the agent asks of the user. Nothing here takes the focus, so no key meant for something else can answer it.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Decision, Hunk, Prompt } from "../protocol";
import { diffOf } from "../model/hunks";
import type { Panel } from "../model/panel";
import { FateLabel } from "./changes";
import { Diff } from "./code";
import { Button, Icon } from "./controls";
import { Markdown } from "./markdown";
import { escapeInvisible, pluralize } from "../model/format";

const MAX_PREVIEWED_HUNKS = 30;
const AUTO_MEANS = "Allow this, and stop asking in this chat about what stays in the sandbox";

type PromptOf<Kind> = Extract<Prompt, { kind: Kind }>;

interface Props<Subject> {
  panel: Panel;
  prompt: Subject;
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

/** What is asked scrolls, so that the answers below it stay in sight. */
function Asked({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    <div class="asked" tabIndex={0}>
      {children}
    </div>
  );
}

function Permission({ panel, prompt }: Props<PromptOf<"permission">>): JSX.Element {
  const { command, reason, always = [], timeout_secs } = prompt;
  const isPlainCommand = command && prompt.permission === "bash";
  return (
    <>
      <Asked>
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
      </Asked>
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
  const left = undecided(panel, prompt.hunks);
  return (
    <>
      <Asked>
        <h2>
          <Icon name="diff" />
          <span class="title">{pluralize(left.length, "proposed change")}</span>
        </h2>
        <div class="previews">
          {left.slice(0, MAX_PREVIEWED_HUNKS).map((hunk) => (
            <div key={hunk.id}>
              <p class="muted">
                {escapeInvisible(hunk.title)} <FateLabel fate={hunk.fate} />
              </p>
              <Diff lines={diffOf(hunk)} />
            </div>
          ))}
          {left.length > MAX_PREVIEWED_HUNKS && <p class="muted">… and {left.length - MAX_PREVIEWED_HUNKS} more</p>}
        </div>
      </Asked>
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

function undecided({ current, files }: Panel, asked: Hunk[]): Hunk[] {
  // A copy's hunks are not among the project's, and are decided only together.
  if (current.status?.copy) return asked;
  const ids = new Set(asked.map(({ id }) => id));
  return files.flatMap(({ hunks }) => hunks).filter(({ id, state }) => ids.has(id) && state === "proposed");
}

function Decisions({
  panel,
  prompt,
  offersAuto,
  ...labels
}: Props<Prompt> & { allow: string; always?: string; edit?: string; deny: string; offersAuto?: boolean }): JSX.Element {
  const decide = (decision: Decision): void => panel.decide((decisions) => decisions.onPrompt(prompt, decision));
  return (
    <div class="answers">
      <div class="actions">
        <Button look="primary" label={labels.allow} onPress={() => decide("allow")} />
        {labels.always && <Button label={labels.always} onPress={() => decide("always")} />}
        {offersAuto && <Button label="Go on in auto" tooltip={AUTO_MEANS} onPress={() => decide("auto")} />}
        <Button label={labels.deny} onPress={() => decide("deny")} />
        {labels.edit && <Button look="quiet" label={labels.edit} onPress={() => decide("edit")} />}
      </div>
      <div class="reply">
        <Reply panel={panel} prompt={prompt} label="Or refuse, and say why" onEnter={() => decide("deny")} />
      </div>
    </div>
  );
}

function Question({ panel, prompt }: Props<PromptOf<"question">>): JSX.Element {
  const { id, options, is_secret, is_plan } = prompt;
  const answer = (option?: string): void => panel.decide((decisions) => decisions.answer(prompt, option));
  const skip = (): void => panel.decide((decisions) => decisions.onPrompt(prompt, "deny"));
  const [title, details] = titleAndDetails(prompt);
  const invitation = is_plan ? "Or say what to change" : "Or answer in your own words";
  return (
    <>
      <Asked>
        <h2>
          <Icon name={is_secret ? "key" : is_plan ? "checklist" : "question"} />
          <span class="title">{title}</span>
        </h2>
        {details && (
          <div class="details">
            <Markdown text={details} />
          </div>
        )}
      </Asked>
      <div class="answers">
        {options.length > 0 && (
          <div class="actions">
            {options.map((option) => (
              <Button label={option} onPress={() => answer(option)} />
            ))}
          </div>
        )}
        <div class="reply">
          <Reply
            panel={panel}
            prompt={prompt}
            label={options.length > 0 ? invitation : "Your answer"}
            onEnter={() => answer()}
          />
          {panel.current.typing.textOf(id) && <Button look="primary" label="Answer" onPress={() => answer()} />}
          <Button look="quiet" label="Skip" onPress={skip} />
        </div>
      </div>
    </>
  );
}

/** A plan's first line is its title only if it is the question. Otherwise it is Markdown like the rest. */
function titleAndDetails({ text, is_plan }: PromptOf<"question">): [string, string] {
  const [first = "", ...rest] = text.trim().split("\n");
  return is_plan && !/^\w.*\?$/.test(first) ? ["Approve this plan?", text] : [first, rest.join("\n")];
}

/** The text is the chat's, so it is still there when the user comes back from another. */
export function Reply({
  panel,
  prompt,
  label,
  onEnter,
}: Props<Prompt> & { label: string; onEnter?: () => void }): JSX.Element {
  const { typing } = panel.current;
  const isSecret = prompt.kind === "question" && prompt.is_secret;
  const note = (text: string): void =>
    text === "" ? typing.clear(prompt.id) : typing.fill(prompt.id, { kind: isSecret ? "secret" : "reply", text });
  return (
    <input
      type={isSecret ? "password" : "text"}
      autocomplete="off"
      aria-label={label}
      placeholder={label}
      value={typing.textOf(prompt.id) ?? ""}
      onInput={({ currentTarget }) => panel.update(() => note(currentTarget.value))}
      onKeyDown={(event) => event.key === "Enter" && !event.isComposing && typing.textOf(prompt.id) && onEnter?.()}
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
