// Where the user writes the lines that a hunk should have had.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { linesOf } from "@pairls/panel/model/hunks";
import { Button } from "@pairls/panel/components/controls";
import type { Hunk } from "@pairls/panel/protocol";

const MAX_ROWS = 20;

export function canBeAmended({ is_whole_file, state, old_text, new_text }: Hunk): boolean {
  return !is_whole_file || (state === "proposed" && old_text === "" && new_text !== "");
}

/** A text box ends its lines with `\n`, whatever it was given. */
function withLineEndingsOf({ old_text, new_text }: Hunk, typed: string): string {
  const model = new_text || old_text;
  const ending = model.includes("\r\n") ? "\r\n" : "\n";
  return linesOf(typed).join(ending) + (typed !== "" && model.endsWith("\n") ? ending : "");
}

interface Props {
  hunk: Hunk;
  onApply: (text: string) => void;
  onCancel: () => void;
}

export function Amendment({ hunk, onApply, onCancel }: Props): JSX.Element {
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => box.current?.focus(), []);
  return (
    // Escape would close the review, and lose what was typed.
    <div class="amendment" onKeyDown={(event) => event.stopPropagation()}>
      <textarea
        ref={box}
        aria-label="The new lines"
        autocapitalize="off"
        spellcheck={false}
        rows={Math.min(linesOf(hunk.new_text).length + 1, MAX_ROWS)}
        defaultValue={hunk.new_text}
      />
      <span class="verdicts">
        <Button look="quiet" label="Cancel" onPress={onCancel} />
        <Button
          look="primary"
          label="Apply"
          onPress={() => onApply(withLineEndingsOf(hunk, box.current?.value ?? ""))}
        />
      </span>
    </div>
  );
}
