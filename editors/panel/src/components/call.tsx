// A tool call: one line that unfolds to what it changed or printed.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { CallKind } from "../protocol";
import { linesOf } from "../model/hunks";
import type { ItemOf } from "../model/transcript";
import type { Host } from "../transport";
import { Diff } from "./code";
import { Button, Fold, Icon } from "./controls";
import { Markdown } from "./markdown";

const ICONS: Record<CallKind, string> = {
  read: "eye",
  search: "search",
  edit: "edit",
  delete: "trash",
  move: "arrow-right",
  execute: "terminal",
  fetch: "globe",
  think: "lightbulb",
  plan: "checklist",
  ask: "question",
  delegate: "organization",
  other: "tools",
};

export function CallFold({ call, host }: { call: ItemOf<"call">; host: Host }): JSX.Element {
  const { tool, subject, summary, gist, state, output, diffs } = call;
  const icon = { running: "loading", stopped: "debug-pause", failed: "error", done: ICONS[call.action] }[state];
  const path = call.paths.findLast((path) => host.canOpen(path));
  const { plan } = (call.arguments ?? {}) as { plan?: unknown };
  return (
    <Fold
      class={`call ${state}`}
      isOpen={call.is_users || (state === "running" && output !== "")}
      heading={
        <>
          <Icon name={icon} />
          <span class="title" title={`${tool} ${subject}`}>
            {tool} <span class="subject">{subject}</span>
          </span>
          {summary && <span class="result">{summary}</span>}
          {state === "stopped" && <span class="state">not finished</span>}
        </>
      }
      aside={path && <Button look="icon" icon="go-to-file" label={`Open ${subject}`} onPress={() => host.open(path)} />}
      preview={gist && <p class="gist">{gist}</p>}
    >
      <div class="body">
        {diffs.map(({ patch }) => (
          <Diff lines={linesOf(patch).filter((line) => /^[-+]/.test(line))} />
        ))}
        {typeof plan === "string" && <Markdown text={plan} />}
        <Output
          text={output || (state === "done" || state === "failed" ? "No output." : "No result yet.")}
          isLive={state === "running"}
        />
      </div>
    </Fold>
  );
}

function Output({ text, isLive }: { text: string; isLive: boolean }): JSX.Element {
  const box = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    if (isLive) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [text, isLive]);
  return (
    <pre ref={box} class="output">
      {text}
    </pre>
  );
}
