// The scrolling record of a chat.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Outcome } from "../../protocol";
import type { Ending, Entry } from "../model/entries";
import { costSummary, counted } from "../model/format";
import type { Panel } from "../model/panel";
import { CallFold } from "./call";
import { Divider } from "./compaction";
import { Button, Fold, Icon } from "./controls";
import { Markdown, Table } from "./markdown";
import { SubagentBlock } from "./subagent";

/** Each keystroke redraws, so only this many entries are drawn until the user asks for more. */
const PAGE = 200;
/** Within this many pixels of the end, the view follows new text. */
const FOLLOWING_DISTANCE = 24;

const OUTCOMES: Record<Outcome, string> = { completed: "", cancelled: "Stopped", failed: "Failed", limited: "Paused" };

export function Conversation({ panel }: { panel: Panel }): JSX.Element {
  const { entries, isRunning, prompts } = panel.current.transcript;
  const view = useRef<HTMLElement>(null);
  const isFollowing = useRef(true);
  const lastAsked = entries.findLast(({ kind }) => kind === "message" || kind === "view");
  const lastEnding = isRunning ? undefined : entries.findLast(({ kind }) => kind === "ending");

  // The top stays put while the user is reading back.
  const first = useRef(0);
  const latestPage = Math.max(0, entries.length - PAGE);
  first.current = isFollowing.current ? latestPage : Math.min(first.current, latestPage);
  const showEarlier = (): void => {
    isFollowing.current = false;
    // At the very top, a browser does not keep the reader's place when more is put above it.
    if (view.current?.scrollTop === 0) view.current.scrollTop = 1;
    panel.update(() => (first.current = Math.max(0, first.current - PAGE)));
  };

  const follow = (): void => {
    if (isFollowing.current) view.current?.scrollTo({ top: view.current.scrollHeight });
  };
  const noteScroll = ({ currentTarget: box }: JSX.TargetedEvent<HTMLElement>): void => {
    isFollowing.current = box.scrollHeight - box.scrollTop - box.clientHeight < FOLLOWING_DISTANCE;
  };
  useLayoutEffect(() => void (isFollowing.current = true), [lastAsked]);
  useLayoutEffect(follow);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(follow);
    if (view.current) observer.observe(view.current);
    return () => observer.disconnect();
  }, []);

  return (
    <main ref={view} role="log" aria-busy={isRunning} onScroll={noteScroll}>
      {entries.length === 0 && <Welcome />}
      {first.current > 0 && (
        <div class="earlier">
          <Button look="quiet" icon="fold-up" label="Show earlier" onPress={showEarlier} />
        </div>
      )}
      {entries.slice(first.current).map((entry) => (
        <Said key={entry.key} panel={panel} entry={entry} isLast={entry === (lastEnding ?? entries.at(-1))} />
      ))}
      {(isRunning || panel.current.unanswered > 0) && prompts.length === 0 && (
        <div class="working" role="status" aria-label="Working" />
      )}
    </main>
  );
}

function Welcome(): JSX.Element {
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
    </div>
  );
}

function Said({ panel, entry, isLast }: { panel: Panel; entry: Entry; isLast: boolean }): JSX.Element | null {
  switch (entry.kind) {
    case "message":
      return (
        <div class="message">
          {entry.text}
          {entry.images > 0 && <div class="muted">{counted(entry.images, "image")} attached</div>}
        </div>
      );
    case "reply":
      if (entry.channel === "answer") return <Markdown text={entry.text} />;
      return (
        <Fold
          class="thinking"
          isOpen={isLast && !entry.isWhole}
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
      return <CallFold call={entry} host={panel.host} />;
    case "subagent":
      return (
        <SubagentBlock
          panel={panel}
          subagent={entry}
          draw={(step) => <Said key={step.key} panel={panel} entry={step} isLast={false} />}
        />
      );
    case "compaction":
      return <Divider compaction={entry.compaction} />;
    case "notice":
      return <Remark level={entry.level} text={entry.text} />;
    case "view":
      if (entry.view.kind === "table") return <Table {...entry.view} />;
      return entry.view.kind === "markdown" ? (
        <div class="answer">
          <Markdown text={entry.view.text} />
        </div>
      ) : null;
    case "ending":
      return <TurnEnd panel={panel} ending={entry} isLast={isLast} />;
  }
}

function Remark({ level, text }: { level: string; text: string }): JSX.Element {
  return (
    <div class={`remark ${level}`}>
      <Icon name={level} />
      <span>{text}</span>
    </div>
  );
}

function TurnEnd({ panel, ending, isLast }: { panel: Panel; ending: Ending; isLast: boolean }): JSX.Element {
  const { outcome, reason, cost } = ending;
  const isCutShort = outcome !== "completed";
  // Once a command has answered below, it may have been `/undo`, and another would take back an earlier turn.
  const isUndoable = isLast && ending.hasChangedFiles && ending === panel.current.transcript.entries.at(-1);
  return (
    <>
      {isCutShort && (
        <Remark
          level={outcome === "failed" ? "error" : "info"}
          text={[OUTCOMES[outcome], reason].filter(Boolean).join(": ")}
        />
      )}
      <div class="ending">
        <span title={cost?.model}>{cost && costSummary(cost)}</span>
        {isUndoable && (
          <Button
            look="quiet"
            icon="discard"
            label="Undo"
            tooltip="Take back the last changes to files"
            onPress={() => void panel.send("/undo")}
          />
        )}
      </div>
    </>
  );
}
