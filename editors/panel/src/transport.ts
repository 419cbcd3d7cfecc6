// All that the panel needs from its surroundings. It knows nothing of VS Code, so any page that supplies these can run it.

import type { StoredTyping } from "./model/typing";
import type { Decision, ErrorKind, Hunk, Methods, Selection, SessionId, TranscriptChanged } from "./protocol";

export type Method = keyof Methods;
export type Params<M extends Method> = Methods[M]["params"];
export type Result<M extends Method> = Methods[M]["result"];

/** The way to the server. */
export interface Transport {
  /** Rejects with a {@link Failure}. */
  request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>>;
  /** The first event tells the state of the connection. */
  listen(listener: (event: PanelEvent) => void): void;
}

/** The editor or page around the panel. */
export interface Host {
  canOpen(path: string): boolean;
  open(path: string, asDiff?: boolean): void;
  /** Shows all that a turn has changed, or with null the whole chat. */
  showDiff?(session: string, turn: number | null): void;
  remedy(remedy: Remedy): void;
  report(activity: Activity): void;
  loadChats(): OpenChats | undefined;
  saveChats(chats: OpenChats): void;
}

export type PanelEvent =
  | { type: "connection"; connection: Connection }
  | { type: "transcript"; changed: TranscriptChanged }
  | { type: "changes"; files: ChangedFile[] }
  // The rest come from an editor.
  | { type: "selection"; selection?: Selection }
  | { type: "send"; content: string; selection?: Selection }
  | { type: "answer"; decision: Decision }
  | { type: "focus" };

export type Connection = { state: "starting" | "ready" } | { state: "failed"; problem: string };
export type Remedy = "restart" | "log";

export interface ChangedFile {
  path: string;
  /** As the user would name it. */
  name: string;
  hunks: Hunk[];
}

/** Of all open chats together. */
export interface Activity {
  isWorking: boolean;
  prompts: number;
}

/** All that the panel keeps between runs. */
export interface OpenChats {
  ids: SessionId[];
  current: SessionId;
  /** Of the chats that have any. */
  typing?: Record<SessionId, StoredTyping>;
}

export class Failure extends Error {
  constructor(
    readonly kind: ErrorKind,
    message: string,
  ) {
    super(message);
  }
}

/** The request may or may not have arrived. A transport that fails with this tells when it is ready again. */
export class ConnectionLost extends Failure {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function unlessNotFound(error: unknown): undefined {
  if (error instanceof Failure && error.kind === "not_found") return undefined;
  throw error;
}
