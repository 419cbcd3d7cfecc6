// Hosts the panel in a webview: forwards its requests to the server, and tells it what happens in the editor.

import { isAbsolute } from "node:path";
import * as vscode from "vscode";
import type { Decision, Selection, SendMessage, SessionId } from "@pairls/panel/protocol";
import { type Activity, Failure, type PanelEvent, messageOf } from "@pairls/panel/transport";
import type { FromWebview, ToWebview } from "./messages";
import { pageFor } from "./page";
import type { Changes } from "./review/changes";
import { reveal } from "./review/commands";
import type { DiffView } from "./review/diff-view";
import type { WholeChange } from "./review/whole-change";
import { Screen } from "./screen";
import { activeSelection } from "./selection";
import type { Server } from "./server/server";
import { until } from "./waiting";

const VIEW = "pairls.chat";
const LOADING_PATIENCE_MS = 15_000;
const IDLE: Activity = { isWorking: false, prompts: 0 };

export class ChatView implements vscode.WebviewViewProvider, vscode.Disposable {
  activity = IDLE;
  private readonly activityChanged = new vscode.EventEmitter<void>();
  readonly onActivity = this.activityChanged.event;

  /** Set once its script listens. */
  private view: vscode.WebviewView | undefined;
  /** What the user asked for while the panel was loading. */
  private waiting: PanelEvent[] = [];
  /** Empty until the panel has a chat. */
  private session: SessionId = "";
  private readonly sessionChanged = new vscode.EventEmitter<void>();
  private readonly screen = new Screen();
  private readonly registrations: vscode.Disposable;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly server: Server,
    private readonly changes: Changes,
    private readonly diffView: DiffView,
    private readonly wholeChange: WholeChange,
  ) {
    this.registrations = vscode.Disposable.from(
      this.screen,
      vscode.window.registerWebviewViewProvider(VIEW, this, { webviewOptions: { retainContextWhenHidden: true } }),
      server.onTranscript((changed) => this.emit({ type: "transcript", changed })),
      server.onConnection((connection) => this.emit({ type: "connection", connection })),
      changes.onChange(() => this.tellChanges()),
      vscode.window.onDidChangeActiveTextEditor(() => this.tellSelection()),
      vscode.window.onDidChangeTextEditorSelection(() => this.tellSelection()),
    );
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const dist = vscode.Uri.joinPath(this.extensionUri, "dist");
    view.webview.options = { enableScripts: true, localResourceRoots: [dist] };
    view.webview.onDidReceiveMessage((message: FromWebview) => this.receive(view, message));
    view.onDidDispose(() => {
      this.view = undefined;
      this.setActivity(IDLE);
    });
    view.webview.html = pageFor(view.webview, dist);
  }

  async focus(): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    this.order({ type: "focus" });
  }

  /** Shows the panel, and leaves the keyboard where it is. */
  async send(content: string, selection?: Selection): Promise<void> {
    await this.show();
    this.order({ type: "send", content, selection });
  }

  /** The chat that the panel shows. */
  async current(): Promise<SessionId> {
    if (!this.view) await this.show();
    if (await until(this.sessionChanged.event, LOADING_PATIENCE_MS, () => this.session !== "")) return this.session;
    throw new Error("pairls has no chat open.");
  }

  /** A prompt that is out of sight is only shown, so that nothing is allowed unread. */
  async answer(decision: Decision): Promise<void> {
    if (this.view?.visible) this.emit({ type: "answer", decision });
    else await this.show();
  }

  dispose(): void {
    this.registrations.dispose();
  }

  private async show(): Promise<void> {
    if (!this.view?.visible) await vscode.commands.executeCommand(`${VIEW}.focus`, { preserveFocus: true });
  }

  private async receive(view: vscode.WebviewView, message: FromWebview): Promise<void> {
    switch (message.type) {
      case "ready":
        this.view = view;
        this.emit({ type: "connection", connection: this.server.connection });
        this.tellChanges();
        this.tellSelection();
        return this.waiting.splice(0).forEach((event) => this.emit(event));
      case "request":
        return this.post(await this.forward(message));
      case "open":
        return this.open(message.path, message.asDiff);
      case "showDiff":
        return this.wholeChange.show(message.session, message.turn);
      case "current":
        this.session = message.session;
        return this.sessionChanged.fire();
      case "remedy":
        return vscode.commands.executeCommand(message.remedy === "restart" ? "pairls.restart" : "pairls.showLog");
      case "activity":
        return this.setActivity(message.activity);
    }
  }

  private async forward({ id, method, params }: FromWebview & { type: "request" }): Promise<ToWebview> {
    try {
      const whole = method === "session/send" ? this.screen.addTo(params as SendMessage) : params;
      return { type: "result", id, result: await this.server.request(method, whole) };
    } catch (error) {
      const kind = error instanceof Failure ? error.kind : "failed";
      return { type: "failure", id, failure: { kind, message: messageOf(error) } };
    }
  }

  private async open(path: string, asDiff: boolean): Promise<void> {
    const root = vscode.workspace.workspaceFolders?.[0]?.uri;
    const uri = isAbsolute(path) || !root ? vscode.Uri.file(path) : vscode.Uri.joinPath(root, path);
    const hunks = this.changes.in(uri);
    if (hunks.length === 0) await vscode.commands.executeCommand("vscode.open", uri);
    else await (asDiff ? this.diffView.show(uri) : reveal({ uri, hunks }, this.diffView));
  }

  private setActivity(activity: Activity): void {
    this.activity = activity;
    const { prompts } = activity;
    if (this.view) this.view.badge = { value: prompts, tooltip: prompts > 0 ? "pairls is asking" : "" };
    void vscode.commands.executeCommand("setContext", "pairls.isAsking", prompts > 0);
    this.activityChanged.fire();
  }

  private tellChanges(): void {
    const files = this.changes.files().map(({ uri, hunks }) => ({
      path: uri.fsPath,
      name: vscode.workspace.asRelativePath(uri),
      hunks,
    }));
    this.emit({ type: "changes", files });
  }

  private tellSelection(): void {
    this.emit({ type: "selection", selection: activeSelection() });
  }

  private order(event: PanelEvent): void {
    if (this.view) this.emit(event);
    else this.waiting.push(event);
  }

  private emit(event: PanelEvent): void {
    this.post({ type: "event", event });
  }

  private post(message: ToWebview): void {
    void this.view?.webview.postMessage(message);
  }
}
