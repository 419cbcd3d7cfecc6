// A chat's items as the server tells them, with this panel's own notes among them.

import type { ChatState, Item, Page, TranscriptChanged, Update, View } from "../protocol";

export type ItemOf<Kind extends Item["kind"]> = Extract<Item, { kind: Kind }>;

/** Its id lies between those of the server's items. */
export type Note = { id: number; isNote: true } & ({ kind: "warning"; text: string } | { kind: "view"; view: View });
export type Entry = Item | Note;

const IDLE: ChatState = {
  is_running: false,
  is_compacting: false,
  prompts: [],
  working_subagents: 0,
  used_tokens: 0,
  cost_usd: 0,
  context_start: 0,
  requests: [],
  revision: 0,
};

export class Transcript {
  /** The chat's own, in order. */
  entries: Entry[] = [];
  state = IDLE;
  /** Where the first page starts, if there are earlier ones. */
  earlier: number | undefined;
  lastNumber = 0;
  /** Whether the server has told of it yet. */
  isLoaded = false;
  private steps = new Map<number, Entry[]>();

  stepsOf(subagent: Item): Entry[] {
    return this.steps.get(subagent.id) ?? [];
  }

  note(content: { kind: "warning"; text: string } | { kind: "view"; view: View }): void {
    const last = Math.max(this.lastNumber, this.entries.at(-1)?.id ?? 0);
    this.entries.push({ ...content, isNote: true, id: last + 1 / 4096 });
  }

  apply({ number, page, updates, state }: TranscriptChanged): void {
    this.lastNumber = number;
    this.isLoaded = true;
    this.state = state ?? this.state;
    if (page) {
      this.entries = this.entries.filter((entry) => "isNote" in entry);
      this.steps.clear();
      this.addPage(page);
    }
    updates.forEach((update) => this.update(update));
  }

  addPage({ items, earlier }: Page): void {
    this.earlier = earlier ?? undefined;
    items.forEach((item) => this.upsert(item));
  }

  private update(update: Update): void {
    if (update.type === "upsert") return update.item.id >= (this.earlier ?? 0) ? this.upsert(update.item) : undefined;
    const index = this.entries.findLastIndex(({ id }) => id === update.id);
    const entry = this.entries[index];
    if (entry && update.type === "remove") this.entries.splice(index, 1);
    else if (entry && update.type === "append" && "text" in entry) entry.text += update.text;
  }

  private upsert(item: Item): void {
    if (item.parent != null && !this.steps.has(item.parent)) this.steps.set(item.parent, []);
    const siblings = this.steps.get(item.parent ?? NaN) ?? this.entries;
    const index = siblings.findLastIndex(({ id }) => id <= item.id);
    if (siblings[index]?.id === item.id) siblings[index] = item;
    else siblings.splice(index + 1, 0, item);
  }
}
