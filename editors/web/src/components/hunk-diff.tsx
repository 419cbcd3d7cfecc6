// One hunk's lines, among those around it.

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { escapeInvisible, pluralize } from "@pairls/panel/model/format";
import { linesOf } from "@pairls/panel/model/hunks";
import { Button } from "@pairls/panel/components/controls";
import type { Hunk } from "@pairls/panel/protocol";

const FIRST_LINES = 200;
const SIGNS = { context: " ", removed: "−", inserted: "+" };

interface Line {
  kind: keyof typeof SIGNS;
  text: string;
  /** Only the lines that are in the file now have one. */
  number?: number;
}

export function HunkDiff({ hunk }: { hunk: Hunk }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  // The same element again is skipped, so that typing in the chat does not redraw the diffs.
  return useMemo(() => {
    const lines = linesAround(hunk);
    const shown = isWhole ? lines : lines.slice(0, FIRST_LINES);
    const left = lines.length - shown.length;
    return (
      <div class="diff">
        {shown.map(({ kind, text, number }) => (
          <div class={kind}>
            <span class="number">{number}</span>
            <span class="sign">{SIGNS[kind]}</span>
            <span>{escapeInvisible(text)}</span>
          </div>
        ))}
        {left > 0 && (
          <Button look="quiet" label={`Show ${pluralize(left, "more line")}`} onPress={() => setWhole(true)} />
        )}
      </div>
    );
  }, [hunk, isWhole]);
}

function linesAround({ above = "", old_text, new_text, below = "", state, first_line }: Hunk): Line[] {
  const absent = state === "proposed" ? "inserted" : "removed";
  let next = Math.max(first_line - linesOf(above).length, 1);
  const part = (kind: Line["kind"], text: string): Line[] =>
    linesOf(text).map((text) => ({ kind, text, number: kind === absent ? undefined : next++ }));
  return [part("context", above), part("removed", old_text), part("inserted", new_text), part("context", below)].flat();
}
