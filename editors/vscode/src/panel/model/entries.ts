// What a chat and its subagents are both made of, and the events that mean the same in each.

import type {
  Channel,
  Compaction,
  CostSummary,
  Event,
  Level,
  Outcome,
  SubagentId,
  TodoList,
  View,
} from "../../protocol";

export type EventOf<Type extends Event["type"]> = Extract<Event, { type: Type }>;

export interface Call {
  kind: "call";
  request: Pick<EventOf<"tool_requested">, "id" | "name" | "title" | "arguments">;
  /** One is `held` when its turn has ended without its result. A later turn may bring that. */
  state: "running" | "held" | "done" | "failed";
  output: string;
  /** Whether the user ran it, as `!command`. */
  isUsers: boolean;
}

export interface Subagent {
  kind: "subagent";
  id: SubagentId;
  agent: string;
  title: string;
  /** All that it was told, if that is known. */
  task: string;
  isBackground: boolean;
  state: "working" | Outcome;
  steps: Entry[];
  todos?: TodoList;
  /** Of all its runs so far, with its own subagents. */
  cost?: CostSummary;
  /** Of the runs before the latest one. */
  earlierCost?: CostSummary;
}

export interface Ending {
  kind: "ending";
  outcome: Outcome;
  reason?: string | null;
  cost?: CostSummary;
  hasChangedFiles: boolean;
}

export type Content =
  | { kind: "message"; text: string; images: number }
  | { kind: "reply"; channel: Channel; text: string; isWhole: boolean }
  | { kind: "notice"; level: Level; text: string }
  | { kind: "view"; view: View }
  | { kind: "compaction"; compaction: Compaction }
  | Call
  | Subagent
  | Ending;

/** `number` is that of the event that made it, or of the last one before it. */
export type Entry = Content & { key: number; number: number };

/** Only this many of the latest entries keep all of their output. */
const WHOLE_ENTRIES = 200;
const OLD_LENGTH = 500;

let lastKey = 0;

export function append(entries: Entry[], content: Content, number: number): void {
  entries.push({ ...content, key: ++lastKey, number });
  const old = entries.at(-WHOLE_ENTRIES - 1);
  if (old) shed(old);
}

export function foldStep(entries: Entry[], event: Event, number: number, isUsers = false): void {
  switch (event.type) {
    case "tool_requested":
      return append(entries, { kind: "call", request: event, state: "running", output: "", isUsers }, number);
    case "tool_output":
      return updateCall(entries, event.id, { output: event.text });
    case "tool_executed":
      return updateCall(entries, event.id, { output: event.output, state: event.is_error ? "failed" : "done" });
    case "agent_notice":
      return append(entries, { kind: "notice", level: event.level, text: event.text }, number);
    case "compression_finished":
      return append(entries, { kind: "compaction", compaction: event }, number);
  }
}

/** Nothing outlives the turn or the subagent that began it. */
export function halt(entries: Entry[]): void {
  for (const entry of entries) {
    if (entry.kind === "call" && entry.state === "running") entry.state = "held";
    if (entry.kind === "subagent" && entry.state === "working") {
      entry.state = "cancelled";
      halt(entry.steps);
    }
  }
}

/** The next turn runs or closes the calls that were held, and does not announce them again. */
export function release(entries: Entry[]): void {
  for (const entry of entries)
    if (entry.kind === "call" && entry.state === "held" && !entry.isUsers) entry.state = "running";
}

/** Arguments are whatever the model wrote, so nothing about their shape is assumed. */
export function fieldOf(value: unknown, name: string): unknown {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>)[name] : undefined;
}

export function textIn(value: unknown, name: string): string {
  const field = fieldOf(value, name);
  return typeof field === "string" ? field : "";
}

function updateCall(entries: Entry[], id: string, change: Partial<Call>): void {
  const call = entries.findLast((entry) => entry.kind === "call" && entry.request.id === id);
  if (call) Object.assign(call, change);
}

function shed(entry: Entry): void {
  if (entry.kind === "call") {
    entry.output = shortened(entry.output);
    entry.request.arguments = withShortTexts(entry.request.arguments);
  } else if (entry.kind === "subagent") {
    entry.task = shortened(entry.task);
    entry.steps.forEach(shed);
  }
}

function withShortTexts(value: unknown): unknown {
  if (typeof value === "string") return shortened(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(withShortTexts);
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, withShortTexts(field)]));
}

function shortened(text: string): string {
  // A slice alone would keep the whole string alive, so it is copied.
  return text.length > 2 * OLD_LENGTH
    ? `${structuredClone(text.slice(0, OLD_LENGTH))}\n[The rest is in /export.]`
    : text;
}
