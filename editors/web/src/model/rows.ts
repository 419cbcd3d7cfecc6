// What the list of chats says about each.

import type { Chat } from "@pairls/panel/model/chat";
import type { Activity, SessionId } from "@pairls/panel/protocol";
import type { Page } from "./page";

export interface Row {
  id: SessionId;
  title: string;
  /** In seconds since the Unix epoch. A chat in which nothing was said is not stored, and has none. */
  updatedAt?: number;
  activity?: Activity;
  hasCopy: boolean;
  /** Only a chat that this page has opened is followed. */
  chat?: Chat;
}

export type ChatState = "asking" | "working" | "unfinished" | "idle";

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
] as const;

export function rowsOf({ panel, storedChats }: Page): Row[] {
  const stored = storedChats.all.map(({ id, title, updated_at, activity, has_copy = false }) => {
    const chat = panel.chats.find((open) => open.id === id);
    const hasCopy = chat?.status ? !!chat.status.copy : has_copy;
    return { id, title: chat?.status?.title || title || "New chat", updatedAt: updated_at, activity, hasCopy, chat };
  });
  const unstored = panel.chats
    .filter(
      (chat) =>
        (chat === panel.current || !chat.isUnused || !chat.typing.isEmpty) && !stored.some(({ id }) => id === chat.id),
    )
    .map((chat) => ({ id: chat.id, title: chat.title, hasCopy: !!chat.status?.copy, chat }));
  return [...unstored, ...stored];
}

export function stateOf({ chat, activity }: Pick<Row, "chat" | "activity">): ChatState {
  if (!chat) return activity === "waiting" ? "asking" : (activity ?? "idle");
  const { transcript, status } = chat;
  if (transcript.state.prompts.length > 0) return "asking";
  if (transcript.state.is_running) return "working";
  return status?.unfinished ? "unfinished" : "idle";
}

/** Those that this page does not follow, and that wait for the user. */
export function countAskingUnopened({ panel, storedChats }: Page): number {
  const waiting = storedChats.all.filter(({ activity }) => activity === "waiting");
  return waiting.filter(({ id }) => !panel.chats.some((chat) => chat.id === id)).length;
}

export function age(updatedAt: number): string {
  const seconds = Date.now() / 1000 - updatedAt;
  const unit = UNITS.find(([, length]) => seconds >= length);
  return unit ? `${Math.floor(seconds / unit[1])} ${unit[0]} ago` : "just now";
}
