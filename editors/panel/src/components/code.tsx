// Code and diffs, coloured by building elements around the text.

import { common, createLowlight } from "lowlight";
import type { ComponentChild, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { escapeInvisible } from "../model/format";
import { Button } from "./controls";

const highlighter = createLowlight(common);
const MAX_HIGHLIGHTED_LENGTH = 20_000;
const MAX_DIFF_LINES = 200;

type Node = ReturnType<typeof highlighter.highlight>["children"][number];

export function CodeBlock({ text, language }: { text: string; language: string }): JSX.Element {
  const coloured = useMemo(() => {
    const isColoured = text.length <= MAX_HIGHLIGHTED_LENGTH && highlighter.registered(language);
    return isColoured ? highlighter.highlight(language, text).children.map(spanOf) : text;
  }, [text, language]);
  return (
    <div class="code">
      <pre>{coloured}</pre>
      {/* A page that came over plain HTTP from another machine has no clipboard. */}
      {isSecureContext && (
        <Button look="icon" icon="copy" label="Copy" onPress={() => void navigator.clipboard.writeText(text)} />
      )}
    </div>
  );
}

function spanOf(node: Node): ComponentChild {
  if (node.type === "text") return node.value;
  if (node.type !== "element") return null;
  return <span class={[node.properties.className].flat().join(" ")}>{node.children.map(spanOf)}</span>;
}

/** Each line starts with `+` or `-`. */
export function Diff({ lines }: { lines: string[] }): JSX.Element {
  return (
    <pre class="diff">
      {lines.slice(0, MAX_DIFF_LINES).map((line) => (
        <div
          class={line.startsWith("+") ? "inserted" : "removed"}
        >{`${line[0]} ${escapeInvisible(line.slice(1))}`}</div>
      ))}
      {lines.length > MAX_DIFF_LINES && <div class="muted">… {lines.length - MAX_DIFF_LINES} more lines</div>}
    </pre>
  );
}
