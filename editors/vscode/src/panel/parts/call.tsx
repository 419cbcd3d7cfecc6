// A tool call: one line that unfolds to what it changed or printed.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Call, fieldOf, textIn } from "../model/entries";
import { diffOf } from "../model/hunks";
import type { Host } from "../transport";
import { Diff } from "./code";
import { Button, Fold, Icon } from "./controls";
import { Markdown } from "./markdown";

const ICONS: Record<string, string> = {
  bash: "terminal",
  read: "eye",
  grep: "search",
  glob: "search",
  write: "new-file",
  edit: "edit",
  multiedit: "edit",
  patch: "edit",
  apply_patch: "edit",
  rm: "trash",
  ask_user: "question",
  todo_write: "checklist",
  todo_approve: "checklist",
  todo_next: "checklist",
  todo_mark: "checklist",
  task_complete: "pass",
};

export function CallFold({ call, host }: { call: Call; host: Host }): JSX.Element {
  const { request, state, output } = call;
  const icon = { running: "loading", held: "debug-pause", failed: "error", done: ICONS[request.name] ?? "tools" }[
    state
  ];
  const path = textIn(request.arguments, "path");
  const subject = request.title.startsWith(request.name) ? request.title.slice(request.name.length) : request.title;
  const plan = textIn(request.arguments, "plan");
  const replacements = replacementsIn(request.arguments);
  return (
    <Fold
      class={`call ${state}`}
      isOpen={call.isUsers || (state === "running" && output !== "")}
      heading={
        <>
          <Icon name={icon} />
          <span class="title" title={request.title}>
            {request.name} <span class="subject">{subject}</span>
          </span>
          {state === "held" && <span class="state">not finished</span>}
        </>
      }
      aside={
        path &&
        host.canOpen(path) && (
          <Button look="icon" icon="go-to-file" label={`Open ${path}`} onPress={() => host.open(path)} />
        )
      }
    >
      <div class="body">
        {replacements.length > 0 && <Diff lines={replacements} />}
        {plan && <Markdown text={plan} />}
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

function replacementsIn(callArguments: unknown): string[] {
  return [fieldOf(callArguments, "edits") ?? callArguments]
    .flat()
    .flatMap((edit) => diffOf({ old_text: textIn(edit, "old_string"), new_text: textIn(edit, "new_string") }));
}
