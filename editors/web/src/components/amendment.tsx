// Where the user writes the lines that a hunk should have had.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { linesOf } from "@pairls/panel/model/hunks";
import { Button } from "@pairls/panel/components/controls";
import type { Hunk } from "@pairls/panel/protocol";
import type { Page } from "../model/page";

const MAX_ROWS = 20;

export function canBeAmended({ is_whole_file, state, old_text, new_text }: Hunk): boolean {
  return !is_whole_file || (state === "proposed" && old_text === "" && new_text !== "");
}

interface Props {
  page: Page;
  hunk: Hunk;
  onClose: () => void;
}

/** The text is the chat's, so it lasts through a reload, and any button that accepts the hunk takes it. */
export function Amendment({ page, hunk, onClose }: Props): JSX.Element {
  const { panel } = page;
  const { typing } = panel.current;
  const box = useRef<HTMLTextAreaElement>(null);
  // Not when it comes back with the review, and the user is elsewhere.
  useLayoutEffect(() => void (typing.textOf(hunk.id) ?? box.current?.focus()), []);
  const text = typing.textOf(hunk.id) ?? hunk.new_text;
  const cancel = (): void => {
    panel.update(() => typing.clear(hunk.id));
    onClose();
  };
  return (
    // Escape is too easily pressed here to close the whole review.
    <div class="amendment" onKeyDown={(event) => event.stopPropagation()}>
      <textarea
        ref={box}
        aria-label="The new lines"
        autocapitalize="off"
        spellcheck={false}
        rows={Math.min(linesOf(text).length + 1, MAX_ROWS)}
        value={text}
        onInput={({ currentTarget }) =>
          panel.update(() => typing.fill(hunk.id, { kind: "amendment", text: currentTarget.value }))
        }
      />
      <span class="verdicts">
        <Button look="quiet" label="Cancel" onPress={cancel} />
        <Button look="primary" label="Apply" onPress={() => page.decide([hunk], "yes")} />
      </span>
    </div>
  );
}
