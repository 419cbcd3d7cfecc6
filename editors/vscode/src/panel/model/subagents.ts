// Puts each subagent, and each of its steps, in its place in the tree.

import type { CostSummary, SubagentId } from "../../protocol";
import { type Entry, type EventOf, type Subagent, append, foldStep, halt, release, textIn } from "./entries";

export function startSubagent(entries: Entry[], event: EventOf<"subagent_started">, number: number): void {
  const { id, agent, title, is_background: isBackground } = event;
  const siblings = find(entries, id.split(".").slice(0, -1).join("."))?.steps ?? entries;
  const resumed = take(siblings, (entry) => entry.kind === "subagent" && entry.id === id);
  if (resumed?.kind === "subagent") {
    // It moves to the end, where the user is looking.
    siblings.push(Object.assign(resumed, { state: "working", isBackground, earlierCost: resumed.cost }));
    return release(resumed.steps);
  }
  // The block stands in for the call that made it, which would say all the same things.
  const call = take(siblings, (entry) => taskOf(entry)?.startsWith(title) ?? false);
  const task = (call && taskOf(call)) ?? "";
  append(siblings, { kind: "subagent", id, agent, title, task, isBackground, state: "working", steps: [] }, number);
}

export function foldSubagent(entries: Entry[], { id, event }: EventOf<"subagent_event">, number: number): void {
  const subagent = find(entries, id);
  if (!subagent) return;
  const { steps } = subagent;
  switch (event.type) {
    case "assistant_chunk":
      return append(steps, { kind: "reply", channel: event.channel, text: event.text, isWhole: true }, number);
    case "todos_changed":
      subagent.todos = event;
      return;
    case "run_cost_summary":
      // Each is the running total of one run, so it replaces the last.
      subagent.cost = subagent.earlierCost ? sumOf(subagent.earlierCost, event) : event;
      return;
    case "turn_finished":
      if (event.reason) append(steps, { kind: "notice", level: "warning", text: event.reason }, number);
      subagent.state = event.outcome;
      return halt(steps);
    default:
      return foldStep(steps, event, number);
  }
}

export function isWorking(entry: Entry): entry is Entry & Subagent {
  return entry.kind === "subagent" && entry.state === "working";
}

/** At all depths. */
export function countWorking(entries: Entry[]): number {
  return entries.filter(isWorking).reduce((sum, { steps }) => sum + 1 + countWorking(steps), 0);
}

/** The price is known only if both are. */
function sumOf(earlier: CostSummary, later: CostSummary): CostSummary {
  return {
    model: later.model,
    input_tokens: earlier.input_tokens + later.input_tokens,
    output_tokens: earlier.output_tokens + later.output_tokens,
    cache_read_tokens: earlier.cache_read_tokens + later.cache_read_tokens,
    cache_write_tokens: earlier.cache_write_tokens + later.cache_write_tokens,
    cost_usd: earlier.cost_usd == null || later.cost_usd == null ? null : earlier.cost_usd + later.cost_usd,
    duration_ms: earlier.duration_ms + later.duration_ms,
  };
}

function find(entries: Entry[], id: SubagentId): Subagent | undefined {
  const leadsThere = (entry: Entry): entry is Entry & Subagent =>
    entry.kind === "subagent" && `${id}.`.startsWith(`${entry.id}.`);
  const next = entries.findLast(leadsThere);
  return next && next.id !== id ? find(next.steps, id) : next;
}

function take(entries: Entry[], isIt: (entry: Entry) => boolean): Entry | undefined {
  const index = entries.findIndex(isIt);
  return index < 0 ? undefined : entries.splice(index, 1)[0];
}

function taskOf(entry: Entry): string | undefined {
  const isDelegating = entry.kind === "call" && entry.state === "running" && entry.request.name === "new_task";
  return isDelegating ? textIn(entry.request.arguments, "task").trim() : undefined;
}
