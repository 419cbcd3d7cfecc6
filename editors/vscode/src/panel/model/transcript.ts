// Folds a chat's events into what is drawn.

import type { Channel, CostSummary, Level, Numbered, Outcome, Usage, View } from "../../protocol";

export type EventOf<Type extends Numbered["type"]> = Extract<Numbered, { type: Type }>;
export type Prompt = EventOf<"permission_requested" | "question_requested" | "review_requested">;

export interface Call {
  kind: "call";
  request: EventOf<"tool_requested">;
  state: "running" | "done" | "failed";
  output: string;
  /** Whether the user ran it, as `!command`. */
  isUsers: boolean;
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
  | Call
  | Ending;

/** `number` is that of the event that made it, or of the last one before it. */
export type Entry = Content & { key: number; number: number };

export class Transcript {
  entries: Entry[] = [];
  prompts: Prompt[] = [];
  lastNumber = 0;
  /** The size of the last request and its reply. */
  usedTokens = 0;
  costUsd = 0;
  private turn: { isUsers: boolean; hasChangedFiles: boolean; cost?: CostSummary } | undefined;
  private lastKey = 0;

  get isRunning(): boolean {
    return this.turn !== undefined;
  }

  add(content: Content): void {
    this.entries.push({ ...content, key: ++this.lastKey, number: this.lastNumber });
  }

  fold(event: Numbered): void {
    if (event.number <= this.lastNumber) return;
    this.lastNumber = event.number;
    switch (event.type) {
      case "user_message":
        return this.add({ kind: "message", text: event.text, images: event.images ?? 0 });
      case "turn_started":
        this.turn = { isUsers: event.model === "", hasChangedFiles: false };
        return;
      case "assistant_chunk":
        return this.extendReply(event);
      case "reply_discarded":
        this.entries = this.entries.filter((entry) => entry.kind !== "reply" || entry.isWhole);
        return;
      case "reply_finished":
        this.usedTokens = promptTokens(event.usage) + event.usage.output_tokens;
        return this.closeReplies();
      case "tool_requested":
        return this.add({ kind: "call", request: event, state: "running", output: "", isUsers: !!this.turn?.isUsers });
      case "tool_output":
        return this.updateCall(event.id, { output: event.text });
      case "tool_executed":
        return this.updateCall(event.id, { output: event.output, state: event.is_error ? "failed" : "done" });
      case "permission_requested":
      case "question_requested":
      case "review_requested":
        return void this.prompts.push(event);
      case "permission_replied":
      case "question_answered":
      case "review_finished":
        this.prompts = this.prompts.filter(({ id }) => id !== event.id);
        return;
      case "files_changed":
        if (this.turn) this.turn.hasChangedFiles = true;
        return;
      case "chat_rewound":
        this.entries = this.entries.filter(({ number }) => number < event.turn);
        return;
      case "agent_notice":
        return this.add({ kind: "notice", level: event.level, text: event.text });
      case "run_cost_summary":
        this.costUsd += event.cost_usd ?? 0;
        if (this.turn) this.turn.cost = event;
        return;
      case "turn_finished":
        return this.finishTurn(event);
    }
  }

  private extendReply({ channel, text }: EventOf<"assistant_chunk">): void {
    // A message sent during the reply does not split it.
    const last = this.entries.findLast((entry) => entry.kind === "reply");
    if (last && !last.isWhole && last.channel === channel) last.text += text;
    else this.add({ kind: "reply", channel, text, isWhole: false });
  }

  private closeReplies(): void {
    for (const entry of this.entries) if (entry.kind === "reply") entry.isWhole = true;
  }

  private updateCall(id: string, change: Partial<Call>): void {
    const call = this.entries.findLast((entry) => entry.kind === "call" && entry.request.id === id);
    if (call) Object.assign(call, change);
  }

  private finishTurn({ outcome, reason }: EventOf<"turn_finished">): void {
    this.closeReplies();
    for (const entry of this.entries) if (entry.kind === "call" && entry.state === "running") entry.state = "failed";
    this.add({ kind: "ending", outcome, reason, cost: this.turn?.cost, hasChangedFiles: !!this.turn?.hasChangedFiles });
    this.prompts = [];
    this.turn = undefined;
  }
}

export function promptTokens(usage: Usage): number {
  return usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
}
