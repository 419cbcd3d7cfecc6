// The scrolling record of a chat.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Item, Outcome, View } from "../protocol";
import { pluralize } from "../model/format";
import type { Panel } from "../model/panel";
import type { Entry, ItemOf } from "../model/transcript";
import { CallFold } from "./call";
import { Divider } from "./compaction";
import { Button, Fold, Icon } from "./controls";
import { COPY_ICON } from "./copy-bar";
import { Ending } from "./ending";
import { Markdown, Sentence, Table } from "./markdown";
import { SubagentBlock } from "./subagent";
import { UnsentTexts } from "./unsent";

/** Each keystroke redraws, so only this many entries are drawn until the user asks for more. */
const PAGE = 200;
/** Within this many pixels of the end, the view follows new text. */
const FOLLOWING_DISTANCE = 24;

const OUTCOMES: Record<Outcome, string> = { completed: "", cancelled: "Stopped", failed: "Failed", limited: "Paused" };

export function Conversation({ panel }: { panel: Panel }): JSX.Element {
  const { entries, earlier, state } = panel.current.transcript;
  const { is_running: isRunning, prompts } = state;
  const { typing, unanswered } = panel.current;
  const view = useRef<HTMLElement>(null);
  const isFollowing = useRef(true);
  const lastAsked = entries.findLast(({ kind }) => kind === "message" || kind === "view")?.id;

  // The top stays put while the user is reading back.
  const first = useRef(0);
  const latestPage = Math.max(0, entries.length - PAGE);
  first.current = isFollowing.current ? latestPage : Math.min(first.current, latestPage);
  const showEarlier = (): void => {
    isFollowing.current = false;
    // At the very top, a browser does not keep the reader's place when more is put above it.
    if (view.current?.scrollTop === 0) view.current.scrollTop = 1;
    if (first.current === 0) void panel.loadEarlier();
    else panel.update(() => (first.current = Math.max(0, first.current - PAGE)));
  };

  const follow = (): void => {
    if (isFollowing.current) view.current?.scrollTo({ top: view.current.scrollHeight });
  };
  const noteScroll = ({ currentTarget: box }: JSX.TargetedEvent<HTMLElement>): void => {
    isFollowing.current = box.scrollHeight - box.scrollTop - box.clientHeight < FOLLOWING_DISTANCE;
  };
  useLayoutEffect(() => void (isFollowing.current = true), [lastAsked, typing.unsent.length, typing.outbox.length]);
  useLayoutEffect(follow);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(follow);
    if (view.current) observer.observe(view.current);
    return () => observer.disconnect();
  }, []);

  return (
    <main ref={view} role="log" aria-busy={isRunning} tabIndex={0} onScroll={noteScroll}>
      {entries.length === 0 && <Welcome panel={panel} />}
      {(first.current > 0 || earlier !== undefined) && (
        <div class="earlier">
          <Button look="quiet" icon="fold-up" label="Show earlier" onPress={showEarlier} />
        </div>
      )}
      {entries.slice(first.current).map((entry) => (
        <EntryView key={entry.id} panel={panel} entry={entry} />
      ))}
      <UnsentTexts panel={panel} />
      {(isRunning || unanswered > 0) && prompts.length === 0 && (
        <div class="working" role="status" aria-label="Working" />
      )}
    </main>
  );
}

function Welcome({ panel }: { panel: Panel }): JSX.Element {
  return (
    <div class="welcome">
      <h1>pairls</h1>
      <p>Ask about your code, or say what to change.</p>
      <dl>
        <dt>@</dt>
        <dd>Attach a file or a symbol</dd>
        <dt>/</dt>
        <dd>Run a pairls command</dd>
        <dt>!</dt>
        <dd>Run a shell command</dd>
      </dl>
      {panel.current.status?.model && !panel.current.status.copy && (
        <p>
          <Button
            look="quiet"
            icon={COPY_ICON}
            label="Work in a copy"
            tooltip="Let this chat work in a copy of the project, and merge its changes when you like them"
            onPress={() => void panel.openCopy()}
          />
        </p>
      )}
    </div>
  );
}

function EntryView({ panel, entry }: { panel: Panel; entry: Entry }): JSX.Element | null {
  switch (entry.kind) {
    case "message":
      return (
        <div class="message">
          {entry.text}
          {entry.images > 0 && <div class="muted">{pluralize(entry.images, "image")} attached</div>}
          {!!entry.attached?.length && <div class="muted">with {entry.attached.join(", ")}</div>}
        </div>
      );
    case "reply":
      return <Markdown text={entry.text} />;
    case "thought":
      return (
        <Fold
          class="thinking"
          isOpen={entry.state === "running"}
          heading={
            <>
              <Icon name="lightbulb" />
              Thinking
            </>
          }
        >
          <Markdown text={entry.text} />
        </Fold>
      );
    case "call":
      // The subagent's own block would say all the same things.
      if (entry.action === "delegate" && entry.state !== "failed") return null;
      return <CallFold call={entry} host={panel.host} />;
    case "subagent":
      return (
        <SubagentBlock
          panel={panel}
          subagent={entry}
          draw={(step) => <EntryView key={step.id} panel={panel} entry={step} />}
        />
      );
    case "compaction":
      return <Divider compaction={entry} />;
    case "notice":
      return <Notice level={entry.level} text={entry.text} />;
    case "warning":
      return <Notice level="warning" text={entry.text} />;
    case "view":
      return <Answer view={entry.view} />;
    case "ending":
      return <TurnEnd panel={panel} ending={entry} />;
    default:
      return <Answer view={(entry as Item).fallback} />;
  }
}

function Answer({ view }: { view?: View | null }): JSX.Element | null {
  if (view?.kind === "table") return <Table {...view} labels={view.columns} />;
  return view?.kind === "markdown" ? (
    <div class="answer">
      <Markdown text={view.text} />
    </div>
  ) : null;
}

function Notice({ level, text }: { level: string; text: string }): JSX.Element {
  return (
    <div class={`remark ${level}`}>
      <Icon name={level} />
      <span>
        <Sentence text={text} />
      </span>
    </div>
  );
}

function TurnEnd({ panel, ending }: { panel: Panel; ending: ItemOf<"ending"> }): JSX.Element {
  const { outcome, reason } = ending;
  const isCutShort = outcome !== "completed";
  return (
    <>
      {isCutShort && (
        <Notice
          level={outcome === "failed" ? "error" : "info"}
          text={[OUTCOMES[outcome], reason].filter(Boolean).join(": ")}
        />
      )}
      <Ending panel={panel} ending={ending} />
    </>
  );
}
