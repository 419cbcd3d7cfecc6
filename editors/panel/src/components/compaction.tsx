// The divider where room was made in the model's window.

import type { JSX } from "preact";
import type { Compaction } from "../protocol";
import { compact } from "../model/format";
import { Fold } from "./controls";
import { Markdown } from "./markdown";

const METHODS: Record<Compaction["method"], string> = {
  pruning: "Older tool output was dropped",
  summary: "The older messages were summarised",
  handover: "Handed over; the above is out of context",
};

export function Divider({ compaction }: { compaction: Compaction }): JSX.Element {
  const { method, before_tokens, after_tokens, summary } = compaction;
  const heading = (
    <span>
      {METHODS[method]} · {compact(before_tokens)} → {compact(after_tokens)} tokens
    </span>
  );
  if (summary === "") return <div class="compaction">{heading}</div>;
  return (
    <Fold class={`compaction ${method}`} isOpen={false} heading={heading}>
      <Markdown text={summary} />
    </Fold>
  );
}
