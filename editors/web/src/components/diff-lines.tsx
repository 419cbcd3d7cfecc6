import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { escapeInvisible, pluralize } from "@pairls/panel/model/format";
import { Button } from "@pairls/panel/components/controls";
import type { Line } from "../model/lines";

const FIRST_LINES = 200;
const SIGNS = { context: " ", removed: "−", inserted: "+", gap: "⋯" };

export function DiffLines<Source>({ of, read }: { of: Source; read: (source: Source) => Line[] }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  // The same element again is skipped, so that typing in the chat does not redraw the diffs.
  return useMemo(() => {
    const lines = read(of);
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
  }, [of, isWhole]);
}
