// The state of all that surrounds the panel, and what the user can do to it. It draws nothing.

import { type Verdict, resolution } from "../../panel/model/hunks";
import { Panel } from "../../panel/model/panel";
import { type Activity, type Host, messageOf } from "../../panel/transport";
import type { Hunk, SessionId, SessionInfo } from "../../protocol";
import { Api, Disconnected, type Project } from "../server/api";
import { Link, type Listener } from "../server/link";
import { HttpTransport } from "../server/transport";
import { byFile, fileAt } from "./files";
import {
  fragmentField,
  recallChats,
  recallToken,
  rememberChats,
  rememberToken,
  showInAddress,
  takeTokenFromAddress,
} from "./memory";
import { refreshing } from "./refreshing";

export type Access = "connecting" | "connected" | "reconnecting" | "no-token" | "wrong-token";

export class Page {
  access: Access = "connecting";
  project: Project | undefined;
  storedChats: SessionInfo[] = [];
  isDrawerOpen = false;
  /** Set while the review is shown. Each request to see a file is a new object, so that it is scrolled to again. */
  review: { path?: string } | undefined;
  /** Why something failed that was done outside the chat, which may be out of sight. */
  problem: string | undefined;
  readonly panel: Panel;

  readonly refreshChats = refreshing(() => this.attempt(() => this.listChats()));
  private readonly refreshHunks = refreshing(() => this.attempt(() => this.listHunks()));
  private readonly api = new Api(takeTokenFromAddress() ?? recallToken());
  private readonly link = new Link(this.api, this.listener());
  private readonly transport = new HttpTransport(this.api, this.link, this.refreshChats);
  private activity: Activity = { isWorking: false, prompts: 0 };

  constructor(private readonly redraw: () => void) {
    this.panel = new Panel(this.transport, this.host(), redraw);
    void this.link.run();
    addEventListener("hashchange", () => this.followAddress());
    addEventListener("offline", () => this.link.drop());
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
    rememberToken(this.api.token);
    this.link.retry();
  }

  retry(): void {
    this.link.retry();
  }

  /** Without an id, it starts a chat. */
  async showChat(id?: SessionId): Promise<void> {
    this.update(() => (this.isDrawerOpen = false));
    await this.panel.open(id);
    // On a touch screen, the keyboard would cover half of the chat.
    if (matchMedia("(hover: hover)").matches) this.panel.update(() => this.panel.focusRequests++);
  }

  rename(session: SessionId, title: string): void {
    void this.act(() => this.transport.request("session/rename", { session, title })).then(this.refreshChats);
  }

  delete(session: SessionId): void {
    const { panel } = this;
    void this.act(async () => {
      await this.transport.request("session/delete", { session });
      // At once, since a stream that names a deleted chat is refused.
      this.link.unsubscribe(session);
      if (panel.current.id === session) await panel.open();
      const open = panel.chats.find(({ id }) => id === session);
      if (open) panel.update(() => panel.close(open));
    }).then(this.refreshChats);
  }

  decide(hunks: Hunk[], verdict: Verdict): void {
    void this.act(() => this.transport.request("review/resolve", resolution(hunks, verdict))).then(this.refreshHunks);
  }

  private listener(): Listener {
    return {
      connected: (project) => {
        const isFirst = this.project === undefined;
        this.access = "connected";
        this.project = project;
        if (isFirst && matchMedia("(hover: hover)").matches) this.panel.focusRequests++;
        this.transport.tell({ type: "connection", connection: { state: "ready" } });
        this.refreshChats();
        this.showTitle();
      },
      disconnected: (isTokenRefused) => {
        this.access = !isTokenRefused ? "reconnecting" : this.api.token === "" ? "no-token" : "wrong-token";
        this.transport.tell({ type: "connection", connection: { state: "starting" } });
      },
      event: (event) => this.transport.tell({ type: "event", event }),
      hunksChanged: this.refreshHunks,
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
      recall: recallChats,
      remember: rememberChats,
    };
  }

  private async listChats(): Promise<void> {
    this.storedChats = await this.transport.request("session/list", {});
  }

  private async listHunks(): Promise<void> {
    const files = byFile(await this.transport.request("review/list", {}), this.project?.root ?? "");
    if (files.length === 0) this.review = undefined;
    this.transport.tell({ type: "changes", files });
  }

  /** A link that differs only in its fragment does not load the page again. */
  private followAddress(): void {
    const token = takeTokenFromAddress();
    if (token !== undefined) this.unlock(token);
    const chat = fragmentField(location.href, "chat");
    if (chat !== undefined) void this.showChat(chat);
    else showInAddress(this.panel.current.id);
  }

  private wake(): void {
    if (this.access === "connected") this.refreshChats();
    if (this.access === "connected" || this.access === "reconnecting") this.link.retry();
  }

  /** Not left to drawing, which stops in a hidden tab, where the title is all that shows. */
  private showTitle(): void {
    const { prompts, isWorking } = this.activity;
    const mark = prompts > 0 ? `(${prompts}) ` : isWorking ? "● " : "";
    document.title = mark + [this.project?.name, "pairls"].filter(Boolean).join(" · ");
  }

  /** Does what the user asked for, and shows why if that fails. */
  private act(work: () => Promise<unknown>): Promise<void> {
    this.problem = undefined;
    return this.attempt(() => work().catch((error: unknown) => (this.problem = messageOf(error))));
  }

  /** A lost connection is shown anyway, and what was missed is asked for again once it is back. */
  private async attempt(work: () => Promise<unknown>): Promise<void> {
    await work().catch((error: unknown) => {
      if (!(error instanceof Disconnected)) this.problem = messageOf(error);
    });
    this.redraw();
  }
}
