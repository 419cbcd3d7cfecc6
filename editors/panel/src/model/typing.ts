// All that the user has typed in one chat and the server does not have yet. Only the user throws any of it away.

import type { Selection } from "../protocol";
import { withoutSecrets } from "./secrets";

/** A text box that belongs to a prompt, or for an amendment to a hunk. */
export interface Field {
  kind: "reply" | "secret" | "amendment";
  text: string;
}

/** Text that has lost its place. It is shown, and goes nowhere until the user puts it in the draft. */
export interface Unsent {
  text: string;
  why: string;
}

export interface Outgoing {
  text: string;
  /** As data URLs. */
  images: string[];
  selection?: Selection;
}

/** What outlives a reload. It has no images, and no keys. */
export interface StoredTyping {
  draft: string;
  fields: Record<string, Field>;
  unsent: Unsent[];
}

export class Typing {
  draft = "";
  /** As data URLs. */
  images: string[] = [];
  unsent: Unsent[] = [];
  /** Sent, or waiting for the connection, and not answered yet. */
  outbox: Outgoing[] = [];
  /** By the id of the prompt or the hunk. */
  private readonly fields = new Map<string, Field>();
  /** Their owners may go before the server says that it took them. */
  private readonly leaving = new Set<Field>();

  get hasDraft(): boolean {
    return this.draft !== "" || this.images.length > 0;
  }

  get isEmpty(): boolean {
    return !this.hasDraft && this.fields.size + this.unsent.length + this.outbox.length === 0;
  }

  textOf(owner: string): string | undefined {
    return this.fields.get(owner)?.text;
  }

  fill(owner: string, field: Field): void {
    this.fields.set(owner, field);
  }

  clear(owner: string): void {
    this.fields.delete(owner);
  }

  /** Empties the field once `send` has succeeded, unless more was typed meanwhile. */
  async submit(owner: string, send: (text: string) => Promise<unknown>): Promise<void> {
    const field = this.fields.get(owner);
    if (!field) return void (await send(""));
    this.leaving.add(field);
    await send(field.text).finally(() => this.leaving.delete(field));
    if (this.fields.get(owner) === field) this.fields.delete(owner);
  }

  /** Sets aside the fields whose prompt or hunk has gone. */
  rescueFields(isGone: (owner: string, field: Field) => boolean): void {
    for (const [owner, field] of this.fields) {
      if (this.leaving.has(field) || !isGone(owner, field)) continue;
      this.fields.delete(owner);
      if (field.kind === "reply") this.setAside(field.text, "The prompt ended before this was sent.");
      if (field.kind === "amendment") this.setAside(field.text, "The hunk was decided without this amendment.");
    }
  }

  setAside(text: string, why: string): void {
    if (text.trim() !== "") this.unsent = [...this.unsent.filter((other) => other.text !== text), { text, why }];
  }

  forget(unsent: Unsent): void {
    this.unsent = this.unsent.filter((other) => other !== unsent);
  }

  /** A command that has worked makes its misspellings and its failed tries needless. */
  forgetTriesOf(command: string): void {
    const nameOf = (text: string): string | undefined => text.trim().split(/\s/)[0];
    const isTry = (text: string): boolean => nameOf(text) === nameOf(command) || nameOf(text) === text.trim();
    this.unsent = this.unsent.filter(({ text }) => !(isCommand(text) && isTry(text)));
  }

  /** Puts it before whatever has been typed since. */
  returnToDraft(text: string, images: string[] = []): void {
    this.draft = [text, this.draft].filter(Boolean).join("\n");
    this.images = [...images, ...this.images];
  }

  /** Takes all but the draft from a chat that is going. */
  inherit(other: Typing): void {
    other.rescueFields(() => true);
    other.unsent.forEach(({ text, why }) => this.setAside(text, why));
  }

  /** While a password is asked for, the draft may be one that was typed in the wrong place. */
  toStored(isDraftSecret: boolean): StoredTyping | undefined {
    const draft = isDraftSecret ? "" : withoutSecrets(this.draft);
    // An amendment with a mask in it could end up in a file.
    const fields = [...this.fields].filter(([, { kind, text }]) => kind !== "secret" && withoutSecrets(text) === text);
    const unanswered = this.outbox.map(({ text }) => ({ text, why: "This may not have been sent." }));
    const unsent = [...this.unsent, ...unanswered].map(({ text, why }) => ({
      text: withoutSecrets(text),
      why: withoutSecrets(why),
    }));
    if (draft === "" && fields.length + unsent.length === 0) return undefined;
    return { draft, fields: Object.fromEntries(fields), unsent };
  }

  restore({ draft, fields, unsent }: StoredTyping): void {
    this.returnToDraft(draft);
    Object.entries(fields).forEach(([owner, field]) => this.fill(owner, field));
    unsent.forEach(({ text, why }) => this.setAside(text, why));
  }
}

/** A message that starts with a path, such as `/etc/hosts`, is none. */
export function isCommand(text: string): boolean {
  return /^\s*\/[\p{L}\p{N}_:-]+(\s|$)/u.test(text);
}
