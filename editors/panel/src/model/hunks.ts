// Words and sums for hunks, shared by the panel and the editor's marks.

import type { Fate, Hunk, ResolveHunks, SessionId } from "../protocol";

export type Verdict = "yes" | "no";

export const VERBS = {
  proposed: { yes: { label: "Accept", action: "accept" }, no: { label: "Reject", action: "reject" } },
  applied: { yes: { label: "Keep", action: "keep" }, no: { label: "Revert", action: "revert" } },
} as const;

export const FATES: Record<Fate, string> = { created: "new", deleted: "deleted", moved: "moved" };

/** The proposed hunks, since a turn waits for them. If there are none, the applied ones. */
export function foremost(hunks: Hunk[]): Hunk[] {
  const proposed = hunks.filter((hunk) => hunk.state === "proposed");
  return proposed.length > 0 ? proposed : hunks;
}

/** What the buttons for many hunks decide on, and their word for that: a chat's own, or else the other chats'. */
export function inBulk(hunks: Hunk[], chat: SessionId): [Hunk[], "all" | "theirs"] {
  const own = hunks.filter(({ session }) => session === chat);
  return own.length > 0 ? [own, "all"] : [hunks.filter((hunk) => !isQuickEdit(hunk)), "theirs"];
}

function isQuickEdit({ session }: Hunk): boolean {
  return session === "";
}

/** Says so if any of the hunks is not this chat's. */
export function ownership(hunks: Hunk[], chat: SessionId): string | undefined {
  const others = hunks.filter(({ session }) => session !== chat).length;
  if (others === 0) return undefined;
  if (hunks.some(isQuickEdit)) return hunks.every(isQuickEdit) ? "quick edit" : "partly a quick edit";
  return others === hunks.length ? "another chat's" : "partly another chat's";
}

/** Names the hunks, which are all in one state, so that none that arrives meanwhile is decided unseen. */
export function resolution(hunks: Hunk[], verdict: Verdict, reason?: string): ResolveHunks {
  const { action } = VERBS[hunks[0]?.state ?? "applied"][verdict];
  const scope = { hunks: hunks.map(({ id }) => id) };
  return action === "reject" || action === "revert" ? { scope, action, reason } : { scope, action };
}

export function fateOf(hunks: Hunk[]): Fate | undefined {
  return hunks.find(({ fate }) => fate)?.fate ?? undefined;
}

/** A text box ends its lines with `\n`, whatever it was given. */
export function withLineEndingsOf({ old_text, new_text }: Hunk, typed: string): string {
  const model = new_text || old_text;
  const ending = model.includes("\r\n") ? "\r\n" : "\n";
  return linesOf(typed).join(ending) + (typed !== "" && model.endsWith("\n") ? ending : "");
}

/** The side of a hunk that its file does not hold. */
export function absentText(hunk: Hunk): string {
  return hunk.state === "proposed" ? hunk.new_text : hunk.old_text;
}

export function linesOf(text: string): string[] {
  return text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/);
}

export function diffOf({ old_text, new_text }: Pick<Hunk, "old_text" | "new_text">): string[] {
  return [...linesOf(old_text).map((line) => `-${line}`), ...linesOf(new_text).map((line) => `+${line}`)];
}

export function countLines(hunks: Hunk[], side: "old_text" | "new_text"): number {
  return hunks.reduce((sum, hunk) => sum + linesOf(hunk[side]).length, 0);
}
