// A tool call: one line that unfolds to what it changed or printed.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { diffOf } from "../model/hunks";
import type { Call } from "../model/transcript";
import type { Host } from "../transport";
import { Diff } from "./code";
import { Button, Fold, Icon } from "./controls";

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
};

export function CallFold({ call, host }: { call: Call; host: Host }): JSX.Element {
  const { request, state, output } = call;
  const icon = { running: "loading", failed: "error", done: ICONS[request.name] ?? "tools" }[state];
  const path = textIn(request.arguments, "path");
  const subject = request.title.startsWith(request.name) ? request.title.slice(request.name.length) : request.title;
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
        </>
      }
      aside={path && <Button look="icon" icon="go-to-file" label={`Open ${path}`} onPress={() => host.open(path)} />}
    >
      <div class="body">
        {replacements.length > 0 && <Diff lines={replacements} />}
        <Output text={output || "No output."} isLive={state === "running"} />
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

/** Arguments are whatever the model wrote, so nothing about their shape is assumed. */
function fieldOf(value: unknown, name: string): unknown {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>)[name] : undefined;
}

function textIn(value: unknown, name: string): string {
  const field = fieldOf(value, name);
  return typeof field === "string" ? field : "";
}

function replacementsIn(callArguments: unknown): string[] {
  return [fieldOf(callArguments, "edits") ?? callArguments]
    .flat()
    .flatMap((edit) => diffOf({ old_text: textIn(edit, "old_string"), new_text: textIn(edit, "new_string") }));
}
