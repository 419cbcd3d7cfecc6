// Keeps one stream of events open for all the subscribed chats, and opens it again whenever it drops.

import type { SessionId, TranscriptChanged } from "@pairls/panel/protocol";
import { Failure } from "@pairls/panel/transport";
import { type Api, Disconnected, type Project } from "./api";
import { readEvents } from "./sse";

export interface Listener {
  /** No chat is subscribed to at this point. */
  connected(project: Project): void;
  /** `refusal` is what the server said, if it answered with an error that may last. */
  disconnected(isTokenRefused: boolean, refusal?: string): void;
  changed(changed: TranscriptChanged): void;
  hunksChanged(): void;
  /** One chat's events have ended: it was deleted, or cannot be read. The others go on. */
  failed(message: string): void;
}

type Streamed =
  { type: "transcript"; changed: TranscriptChanged } | { type: "hunks_changed" } | { type: "error"; error: string };

const RETRY_DELAYS_MS = [250, 500, 1000, 2000, 4000, 8000];
/** A connection that has lasted this long is retried from the shortest delay. */
const STEADY_MS = 10_000;
/** The server speaks every 15 seconds. A phone that has slept gets no error from a dead connection, only silence. */
const MAX_SILENCE_MS = 35_000;

export class EventStream {
  /** The last number seen in each subscribed chat. */
  private readonly cursors = new Map<SessionId, number>();
  private request = new AbortController();
  /** Why we aborted the request, if we did. */
  private abortedTo: "reopen" | "drop" | undefined;
  private lastHeard = 0;
  private endWait: (() => void) | undefined;

  constructor(
    private readonly api: Api,
    private readonly listener: Listener,
  ) {}

  async run(): Promise<never> {
    setInterval(() => this.dropIfSilent(), 5000);
    for (let failures = 0; ; failures++) {
      const began = Date.now();
      const error = await this.connect().catch((error: unknown) => error);
      const isTokenRefused = error instanceof Disconnected && error.isTokenRefused;
      // A chat that is gone is replaced on the next connection.
      const isRefusal = error instanceof Failure && !(error instanceof Disconnected) && error.kind !== "not_found";
      this.listener.disconnected(isTokenRefused, isRefusal ? error.message : undefined);
      if (Date.now() - began > STEADY_MS) failures = 0;
      await new Promise<void>((resolve) => {
        this.endWait = resolve;
        if (!isTokenRefused) setTimeout(resolve, RETRY_DELAYS_MS[failures] ?? RETRY_DELAYS_MS.at(-1));
      });
    }
  }

  subscribe(chat: SessionId, after: number): void {
    this.cursors.set(chat, after);
    this.reopen();
  }

  unsubscribe(chat: SessionId): void {
    if (this.cursors.delete(chat)) this.reopen();
  }

  /** Gives up the connection, which is then made again. */
  drop(): void {
    this.abortedTo = "drop";
    this.request.abort();
  }

  /** Tries at once, if it is waiting to. */
  retry(): void {
    this.dropIfSilent();
    this.endWait?.();
  }

  /** Settles when the connection is lost. */
  private async connect(): Promise<void> {
    const project = await this.api.project(this.nextSignal());
    this.cursors.clear();
    this.listener.connected(project);
    do {
      await this.listen().catch((error: unknown) => {
        if (this.abortedTo !== "reopen") throw error;
      });
    } while (this.abortedTo === "reopen");
  }

  private async listen(): Promise<void> {
    const signal = this.nextSignal();
    const response = await this.api.transcripts(this.cursors, signal);
    // Hunks are not numbered, so a change between two streams is never told.
    this.listener.hunksChanged();
    await readEvents(response, (batch) => {
      // What was already read must not move a cursor that has just been set.
      signal.throwIfAborted();
      this.lastHeard = Date.now();
      for (const data of batch) this.handle(JSON.parse(data) as Streamed);
    }).finally(() => this.request.abort());
  }

  private handle(event: Streamed): void {
    if (event.type === "error") return this.listener.failed(event.error);
    if (event.type === "hunks_changed") return this.listener.hunksChanged();
    const { changed } = event;
    if (this.cursors.has(changed.session)) this.cursors.set(changed.session, changed.number);
    this.listener.changed(changed);
  }

  private reopen(): void {
    this.abortedTo ??= "reopen";
    this.request.abort();
  }

  private nextSignal(): AbortSignal {
    this.lastHeard = Date.now();
    this.abortedTo = undefined;
    this.request = new AbortController();
    return this.request.signal;
  }

  private dropIfSilent(): void {
    if (Date.now() - this.lastHeard > MAX_SILENCE_MS) this.drop();
  }
}
