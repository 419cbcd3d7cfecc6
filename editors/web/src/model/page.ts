// The state of all that surrounds the panel, and what the user can do to it. It draws nothing.

import { type Verdict, resolution } from "@pairls/panel/model/hunks";
import { Panel } from "@pairls/panel/model/panel";
import type { Hunk, ResolveHunks, SessionId } from "@pairls/panel/protocol";
import type { Activity, Host } from "@pairls/panel/transport";
import { Api, type Project } from "../server/api";
import { EventStream, type Listener } from "../server/event-stream";
import { HttpTransport } from "../server/transport";
import { byFile, fileAt } from "./files";
import {
  fragmentField,
  loadChats,
  loadToken,
  saveChats,
  saveToken,
  showInAddress,
  takeTokenFromAddress,
} from "./storage";
import { Problem } from "./problem";
import { coalesce } from "./coalesce";
import { StoredChats } from "./stored-chats";

export type Access = "connecting" | "connected" | "reconnecting" | "no-token" | "wrong-token";

export class Page {
  access: Access = "connecting";
  /** Why the server will not let the page reconnect. */
  refusal: string | undefined;
  project: Project | undefined;
  isDrawerOpen = false;
  /** Set while the review is shown. Each request to see a file is a new object, so that it is scrolled to again. */
  review: { path?: string } | undefined;
  readonly problem: Problem;
  readonly panel: Panel;
  readonly storedChats: StoredChats;

  private readonly refreshHunks = coalesce(() => this.problem.attempt(() => this.listHunks()));
  private readonly api = new Api(takeTokenFromAddress() ?? loadToken());
  private readonly stream = new EventStream(this.api, this.listener());
  private readonly transport = new HttpTransport(this.api, this.stream, () => this.storedChats.refresh());
  private activity: Activity = { isWorking: false, prompts: 0 };

  constructor(private readonly redraw: () => void) {
    this.panel = new Panel(this.transport, this.host(), redraw);
    this.problem = new Problem(redraw);
    this.storedChats = new StoredChats(this.panel, this.problem);
    void this.stream.run();
    addEventListener("hashchange", () => this.followAddress());
    addEventListener("offline", () => this.stream.drop());
    addEventListener("online", () => this.wake());
    addEventListener("focus", () => this.wake());
    document.addEventListener("visibilitychange", () => document.hidden || this.wake());
  }

  update(change: () => void): void {
    change();
    this.redraw();
  }

  /** Takes a token, or the whole link that holds one. */
  unlock(text: string): void {
    this.api.token = fragmentField(text, "token") ?? text;
    saveToken(this.api.token);
    this.stream.retry();
  }

  retry(): void {
    this.stream.retry();
  }

  /** Without an id, it starts a chat. */
  async showChat(id?: SessionId): Promise<void> {
    this.update(() => (this.isDrawerOpen = false));
    await this.panel.open(id);
    this.storedChats.refresh();
    this.focusDraft();
  }

  decide(hunks: Hunk[], verdict: Verdict): void {
    this.resolve(resolution(hunks, verdict));
  }

  amend({ id }: Hunk, text: string): void {
    this.resolve({ scope: { hunks: [id] }, action: "amend", text });
  }

  private resolve(request: ResolveHunks): void {
    void this.problem.act(() => this.transport.request("review/resolve", request)).then(this.refreshHunks);
  }

  private listener(): Listener {
    return {
      connected: (project) => {
        if (!this.project) this.focusDraft();
        this.access = "connected";
        this.project = project;
        this.transport.emit({ type: "connection", connection: { state: "ready" } });
        this.storedChats.refresh();
        this.showTitle();
      },
      disconnected: (isTokenRefused, refusal) => {
        this.refusal = refusal;
        this.access = !isTokenRefused ? "reconnecting" : this.api.token === "" ? "no-token" : "wrong-token";
        this.transport.emit({ type: "connection", connection: { state: "starting" } });
      },
      changed: (changed) => this.transport.emit({ type: "transcript", changed }),
      hunksChanged: this.refreshHunks,
      failed: (message) => this.storedChats.explainEnd(message),
    };
  }

  private host(): Host {
    return {
      // With no editor, all there is to show of a file is its changes.
      canOpen: (path) => fileAt(this.panel.files, path) !== undefined,
      open: (path) => this.update(() => (this.review = { path: fileAt(this.panel.files, path)?.path })),
      remedy: () => location.reload(),
      report: (activity) => {
        this.activity = activity;
        this.showTitle();
      },
      loadChats,
      saveChats,
    };
  }

  private async listHunks(): Promise<void> {
    const files = byFile(await this.transport.request("review/list", {}), this.project?.root ?? "");
    if (files.length === 0) this.review = undefined;
    this.transport.emit({ type: "changes", files });
  }

  /** A link that differs only in its fragment does not load the page again. */
  private followAddress(): void {
    const token = takeTokenFromAddress();
    if (token !== undefined) this.unlock(token);
    const chat = fragmentField(location.href, "chat");
    if (chat !== undefined) void this.showChat(chat);
    else showInAddress(this.panel.current.id);
  }

  /** Not on a touch screen, where the keyboard would cover half of the chat. */
  private focusDraft(): void {
    if (matchMedia("(hover: hover)").matches) this.panel.update(() => this.panel.focusRequests++);
  }

  private wake(): void {
    if (this.access === "connected") this.storedChats.refresh();
    if (this.access === "connected" || this.access === "reconnecting") this.stream.retry();
  }

  /** Not left to drawing, which stops in a hidden tab, where the title is all that shows. */
  private showTitle(): void {
    const { prompts, isWorking } = this.activity;
    const mark = prompts > 0 ? `(${prompts}) ` : isWorking ? "● " : "";
    document.title = mark + [this.project?.name, "pairls"].filter(Boolean).join(" · ");
  }
}
