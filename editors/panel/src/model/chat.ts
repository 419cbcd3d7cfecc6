import type { SessionId, Status, View } from "../protocol";
import { Transcript } from "./transcript";

/** A view that waits for the user. */
export type Dialog = Extract<View, { kind: "picker" | "form" }>;

/** One open chat: what was said, and what the user is about to say. */
export class Chat {
  readonly transcript = new Transcript();
  status: Status | undefined;
  /** `stale` is `asking`, when something has happened since that the answer may not have in it. */
  statusRequest: "none" | "asking" | "stale" = "none";
  dialog: Dialog | undefined;
  /** How many sends the server has yet to answer. Listing models, for one, takes a while. */
  unanswered = 0;
  draft = "";
  /** As data URLs. */
  images: string[] = [];

  /** An empty chat is not stored, so it gets another id when the server restarts. */
  constructor(public id: SessionId) {}

  get title(): string {
    return this.status?.title || "New chat";
  }

  get isUnused(): boolean {
    const isSilent = !this.transcript.entries.some((entry) => entry.kind === "message");
    return isSilent && this.draft === "" && this.images.length === 0;
  }

  warn(text: string): void {
    this.transcript.note({ kind: "warning", text });
  }

  show(view: View): void {
    if (view.kind === "picker" || view.kind === "form") this.dialog = view;
    else this.transcript.note({ kind: "view", view });
  }
}
