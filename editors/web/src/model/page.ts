// The state of all that surrounds the panel, and what the user can do to it. It draws nothing.

import { Decisions } from "@pairls/panel/model/decisions";
import type { Verdict } from "@pairls/panel/model/hunks";
import { Panel } from "@pairls/panel/model/panel";
import type { Hunk, SessionId } from "@pairls/panel/protocol";
import type { Activity, Host, OpenChats } from "@pairls/panel/transport";
import { Api, type Project } from "../server/api";
import { EventStream, type Listener } from "../server/event-stream";
import { HttpTransport } from "../server/transport";
import { BackButton } from "./back-button";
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
import { countAskingUnopened } from "./rows";
import { StoredChats } from "./stored-chats";
import { TypingStore } from "./typing-store";

export type Access = "connecting" | "connected" | "reconnecting" | "no-token" | "wrong-token";

/** What is shown beside the chat. Each request to see a file is a new object, so that it is scrolled to again. */
export type Side = { kind: "review"; path?: string } | { kind: "whole change"; turn: number | null };

/** No event tells of a chat that the page does not follow. */
const LISTING_INTERVAL_MS = 3000;

export class Page {
  access: Access = "connecting";
  /** Why the server will not let the page reconnect. */
  refusal: string | undefined;
  project: Project | undefined;
  isDrawerOpen = false;
  side: Side | undefined;
  readonly problem: Problem;
  readonly panel: Panel;
  readonly storedChats: StoredChats;

  private readonly refreshHunks = coalesce(() => this.problem.attempt(() => this.listHunks()));
  private readonly api = new Api(takeTokenFromAddress() ?? loadToken());
  private readonly stream = new EventStream(this.api, this.listener());
  private readonly transport = new HttpTransport(this.api, this.stream, () => this.storedChats.refresh());
  private readonly backButton = new BackButton(() => this.goBack());
  private typingStore: TypingStore | undefined;
  private shownChat: SessionId | undefined;
  private activity: Activity = { isWorking: false, prompts: 0 };

  constructor(private readonly redraw: () => void) {
    this.panel = new Panel(this.transport, this.host(), redraw);
    this.problem = new Problem(redraw);
    this.storedChats = new StoredChats(this.panel, this.problem, () => this.showTitle());
    void this.stream.run();
    setInterval(() => this.access === "connected" && this.storedChats.refresh(), LISTING_INTERVAL_MS);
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

  async startCopy(): Promise<void> {
    this.update(() => (this.isDrawerOpen = false));
    await this.panel.openCopy();
    this.storedChats.refresh();
  }

  openDrawer(): void {
    this.backButton.arm();
    this.update(() => (this.isDrawerOpen = true));
    this.storedChats.refresh();
  }

  showSide(side: Side | undefined): void {
    if (side) this.backButton.arm();
    this.update(() => (this.side = side));
  }

  /** A failure is shown above the page, since the review may cover the chat. */
  decide(hunks: Hunk[], verdict: Verdict): void {
    const decisions = new Decisions(this.transport, this.panel.current);
    void this.problem
      .act(() => decisions.onHunks(hunks, verdict))
      .then(() => this.panel.update())
      .then(this.refreshHunks);
  }

  /** Tells whether there was anything to close. */
  private goBack(): boolean {
    // The entry that the browser went back to may name another chat.
    showInAddress(this.panel.current.id);
    const wasOpen = this.isDrawerOpen || this.side !== undefined;
    this.update(() => Object.assign(this, { isDrawerOpen: false, side: undefined }));
    return wasOpen;
  }

  /** An address that names no chat leads to the one that was last typed in. */
  private restoreTyping(root: string): void {
    const { panel } = this;
    const store = new TypingStore(root);
    const stored = store.load();
    const blank = panel.current;
    panel.restore(Object.fromEntries(stored));
    const latest = panel.chats.find(({ id }) => id === stored.at(-1)?.[0]);
    if (latest && blank.id === "" && blank !== latest && blank.typing.isEmpty) {
      panel.chats = panel.chats.filter((chat) => chat !== blank);
      panel.current = latest;
    }
    this.typingStore = store;
  }

  private noteChats(open: OpenChats): void {
    saveChats(open);
    this.typingStore?.save(open.typing ?? {});
    const isOfTurn = this.side?.kind === "whole change" && this.side.turn !== null;
    if (isOfTurn && open.current !== this.shownChat) this.side = undefined;
    this.shownChat = open.current;
  }

  private listener(): Listener {
    return {
      connected: (project) => {
        if (!this.project) {
          this.restoreTyping(project.root);
          this.focusDraft();
        }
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
      open: (path) => this.showSide({ kind: "review", path: fileAt(this.panel.files, path)?.path }),
      showDiff: (_, turn) => this.showSide({ kind: "whole change", turn }),
      remedy: () => location.reload(),
      report: (activity) => {
        this.activity = activity;
        this.showTitle();
      },
      loadChats,
      saveChats: (open) => this.noteChats(open),
    };
  }

  private async listHunks(): Promise<void> {
    const files = byFile(await this.transport.request("review/list", {}), this.project?.root ?? "");
    this.transport.emit({ type: "changes", files });
    if (this.panel.files.length === 0 && this.side?.kind === "review") this.showSide(undefined);
  }

  /** A link that differs only in its fragment does not load the page again. */
  private followAddress(): void {
    const token = takeTokenFromAddress();
    if (token !== undefined) this.unlock(token);
    const chat = fragmentField(location.href, "chat");
    if (chat !== undefined && chat !== this.panel.current.id) void this.showChat(chat);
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
    const { isWorking } = this.activity;
    const prompts = this.activity.prompts + countAskingUnopened(this);
    const mark = prompts > 0 ? `(${prompts}) ` : isWorking ? "● " : "";
    document.title = mark + [this.project?.name, "pairls"].filter(Boolean).join(" · ");
  }
}
