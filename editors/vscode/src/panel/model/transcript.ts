// Folds a chat's events into what is drawn.

import type { CostSummary, Numbered, Spent, TodoList } from "../../protocol";
import { type Content, type Entry, type EventOf, append, foldStep, halt, release } from "./entries";
import { promptTokens } from "./format";
import { foldSubagent, startSubagent } from "./subagents";
import { isActive } from "./todos";

export type Prompt = EventOf<"permission_requested" | "question_requested" | "review_requested">;

export class Transcript {
  entries: Entry[] = [];
  prompts: Prompt[] = [];
  lastNumber = 0;
  /** The size of the last request and its reply. */
  usedTokens = 0;
  costUsd = 0;
  todos: TodoList | undefined;
  /** By the running turn, if it has limits. */
  spent: Spent | undefined;
  private turn: { isUsers: boolean; hasChangedFiles: boolean; cost?: CostSummary } | undefined;

  get isRunning(): boolean {
    return this.turn !== undefined;
  }

  add(content: Content): void {
    append(this.entries, content, this.lastNumber);
  }

  fold(event: Numbered): void {
    if (event.number <= this.lastNumber) return;
    this.lastNumber = event.number;
    switch (event.type) {
      case "user_message":
        return this.add({ kind: "message", text: event.text, images: event.images ?? 0 });
      case "turn_started":
        return this.startTurn(event);
      case "assistant_chunk":
        return this.extendReply(event);
      case "reply_discarded":
        this.entries = this.entries.filter((entry) => entry.kind !== "reply" || entry.isWhole);
        return;
      case "reply_finished":
        // A reply that no request was made for has no usage.
        this.usedTokens = promptTokens(event.usage) + event.usage.output_tokens || this.usedTokens;
        return this.closeReplies();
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
      case "todos_changed":
        this.todos = event.todos.length > 0 ? event : undefined;
        return;
      case "subagent_started":
        return startSubagent(this.entries, event, event.number);
      case "subagent_event":
        return foldSubagent(this.entries, event, event.number);
      case "compression_finished":
        this.usedTokens = event.after_tokens;
        return foldStep(this.entries, event, event.number);
      case "budget_used":
        this.spent = event;
        return;
      case "run_cost_summary":
        this.costUsd += event.cost_usd ?? 0;
        if (this.turn) this.turn.cost = event;
        return;
      case "turn_finished":
        return this.finishTurn(event);
      default:
        return foldStep(this.entries, event, event.number, this.turn?.isUsers);
    }
  }

  private startTurn({ model }: EventOf<"turn_started">): void {
    this.turn = { isUsers: model === "", hasChangedFiles: false };
    if (this.turn.isUsers) return;
    release(this.entries);
    if (this.todos && !isActive(this.todos)) this.todos = undefined;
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

  private finishTurn({ outcome, reason }: EventOf<"turn_finished">): void {
    this.closeReplies();
    halt(this.entries);
    this.add({ kind: "ending", outcome, reason, cost: this.turn?.cost, hasChangedFiles: !!this.turn?.hasChangedFiles });
    this.prompts = [];
    this.turn = this.spent = undefined;
  }
}
