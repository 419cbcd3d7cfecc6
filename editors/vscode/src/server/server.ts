// Keeps a server running, and gives the rest of the extension one connection that outlives its restarts.

import * as vscode from "vscode";
import { ResponseError } from "vscode-languageclient/node";
import type { EditorMethods, Error as ErrorData, HunksChanged, TranscriptChanged } from "@pairls/panel/protocol";
import { type Connection, Failure, type Method, type Params, type Result, messageOf } from "@pairls/panel/transport";
import type { Borrowed } from "../lending/borrowed";
import { notify } from "../notifications";
import { findBinary } from "./binary";
import { Client } from "./client";

/** Answers to what the server asks of the editor. */
export type Lent = {
  [M in keyof EditorMethods]: (params: EditorMethods[M]["params"]) => Promise<EditorMethods[M]["result"]>;
};

const MAX_CRASHES = 3;
const CRASH_MEMORY_MS = 60_000;

export class Server {
  readonly log = vscode.window.createOutputChannel("pairls");
  connection: Connection = { state: "starting" };

  private readonly connectionChanged = new vscode.EventEmitter<Connection>();
  private readonly transcripts = new vscode.EventEmitter<TranscriptChanged>();
  private readonly hunks = new vscode.EventEmitter<HunksChanged>();
  readonly onConnection = this.connectionChanged.event;
  readonly onTranscript = this.transcripts.event;
  readonly onHunks = this.hunks.event;

  private client: Client | undefined;
  private crashTimes: number[] = [];
  private restarts = Promise.resolve();

  constructor(
    private readonly extensionPath: string,
    private readonly borrowed: Borrowed,
    private readonly lent: Lent,
  ) {
    borrowed.onClaim((document) => this.client?.announce(document));
  }

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    if (!this.client || this.connection.state !== "ready") throw new Failure("failed", "pairls is not running.");
    try {
      return await this.client.sendRequest<Result<M>>(`pairls/${method}`, params);
    } catch (error) {
      const data = error instanceof ResponseError ? (error.data as ErrorData | undefined) : undefined;
      throw new Failure(data?.kind ?? "failed", messageOf(error));
    }
  }

  /** For requests that typing sets off. A failure is only logged, and the reply to a cancelled one is dropped. */
  async suggest<Reply>(method: string, params: object, token?: vscode.CancellationToken): Promise<Reply | undefined> {
    if (!this.client || this.connection.state !== "ready") return undefined;
    try {
      const reply = await (token
        ? this.client.sendRequest<Reply>(method, params, token)
        : this.client.sendRequest<Reply>(method, params));
      return token?.isCancellationRequested ? undefined : reply;
    } catch (error) {
      if (!token?.isCancellationRequested) this.log.appendLine(`${method}: ${messageOf(error)}`);
      return undefined;
    }
  }

  /** Restarts take turns, so that there is never a second server. */
  restart(): Promise<void> {
    this.restarts = this.restarts.then(async () => {
      this.become({ state: "starting" });
      await this.stop();
      await this.start().catch((error: unknown) => this.fail(messageOf(error)));
    });
    return this.restarts;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    if (client?.isRunning()) await client.stop().catch((error: unknown) => this.log.appendLine(messageOf(error)));
  }

  private async start(): Promise<void> {
    const folder = vscode.workspace.workspaceFolders?.[0];
    if (!folder) return this.become({ state: "failed", problem: "Open a folder for pairls to work in." });
    const binary = findBinary(this.extensionPath);
    const client = new Client(binary, folder.uri.fsPath, this.log, this.borrowed, () => this.recover(client));
    client.onNotification("pairls/transcript", (changed: TranscriptChanged) => this.transcripts.fire(changed));
    client.onNotification("pairls/hunks", (changed: HunksChanged) => this.hunks.fire(changed));
    for (const [method, answer] of Object.entries(this.lent)) {
      client.onRequest(`pairls/${method}`, (params: never): Promise<unknown> => answer(params));
    }
    await client.start().catch((error: unknown) => {
      throw new Error(`${binary} did not start: ${messageOf(error)}. See the log, and check pairls.path.`);
    });
    this.client = client;
    const mismatch = client.mismatch();
    if (mismatch) {
      await this.stop();
      throw new Error(mismatch);
    }
    this.become({ state: "ready" });
  }

  private recover(crashed: Client): void {
    if (crashed !== this.client) return;
    this.client = undefined;
    const now = Date.now();
    this.crashTimes = [...this.crashTimes.filter((time) => now - time < CRASH_MEMORY_MS), now];
    if (this.crashTimes.length >= MAX_CRASHES) {
      return this.fail("pairls keeps crashing. See the log, then restart it. Your chats are saved.");
    }
    void notify("warning", "pairls crashed, and is restarting. Your chats are saved.", "Show Log");
    void this.restart();
  }

  private fail(problem: string): void {
    this.become({ state: "failed", problem });
    void notify("error", problem, "Restart", "Open Settings", "Show Log");
  }

  private become(connection: Connection): void {
    this.connection = connection;
    this.connectionChanged.fire(connection);
  }
}
