import type { Hunk, Prompt, SessionId, Status, View } from "../protocol";
import { Transcript } from "./transcript";
import { type StoredTyping, Typing } from "./typing";

/** A view that waits for the user. */
export type Dialog = Extract<View, { kind: "picker" | "form" }>;

/** One open chat: what was said, and what the user is about to say. */
export class Chat {
  readonly transcript = new Transcript();
  readonly typing = new Typing();
  status: Status | undefined;
  /** `stale` is `asking`, when something has happened since that the answer may not have in it. */
  statusRequest: "none" | "asking" | "stale" = "none";
  dialog: Dialog | undefined;
  /** How many sends the server has yet to answer. Listing models, for one, takes a while. */
  unanswered = 0;
  /** Settles when the latest send has been answered. */
  lastSend: Promise<unknown> = Promise.resolve();

  /** An empty chat is not stored, so it gets another id when the server restarts. */
  constructor(public id: SessionId) {}

  get title(): string {
    return this.status?.title || "New chat";
  }

  get isSilent(): boolean {
    const { entries, earlier } = this.transcript;
    return earlier === undefined && !entries.some((entry) => entry.kind === "message");
  }

  get isUnused(): boolean {
    return this.isSilent && !this.typing.hasDraft && this.typing.outbox.length === 0 && !this.status?.copy;
  }

  promptAbout(hunks: Hunk[]): Prompt | undefined {
    const ids = new Set(hunks.map(({ id }) => id));
    return this.transcript.state.prompts.find(
      (prompt) => prompt.kind === "review" && prompt.hunks.some(({ id }) => ids.has(id)),
    );
  }

  storedTyping(): StoredTyping | undefined {
    const { prompts } = this.transcript.state;
    return this.typing.toStored(prompts.some((prompt) => prompt.kind === "question" && prompt.is_secret));
  }

  /** Takes what was typed in a chat that is going. Its draft stays a draft only where that cannot mislead. */
  inherit({ typing, title }: Chat): void {
    this.typing.inherit(typing);
    if (this.isSilent && !this.typing.hasDraft) this.typing.returnToDraft(typing.draft, typing.images);
    else this.typing.setAside(typing.draft, `This was the draft of “${title}”.`);
  }

  warn(text: string): void {
    this.transcript.note({ kind: "warning", text });
  }

  show(view: View): void {
    if (view.kind === "picker" || view.kind === "form") this.dialog = view;
    else this.transcript.note({ kind: "view", view });
  }
}
