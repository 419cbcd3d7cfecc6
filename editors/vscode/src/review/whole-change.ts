// Shows all that a turn or a chat has changed, reviewed or not, in VS Code's diff editor for many files.

import * as vscode from "vscode";
import type { FileDiff, GetDiff, SessionId } from "@pairls/panel/protocol";
import { messageOf } from "@pairls/panel/transport";
import { notify } from "../notifications";
import type { Server } from "../server/server";

const SCHEME = "pairls-change";

/** A document's query. It is enough to fetch the text again, for a tab that is reopened. */
interface Address {
  change: GetDiff;
  /** A chat's change grows, and VS Code would reuse a document of the same address. */
  time: number;
  index: number;
  side: "old" | "new";
}

export class WholeChange implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private latest: { time: number; files: Promise<FileDiff[]> } | undefined;
  private readonly registration = vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);

  constructor(private readonly server: Server) {}

  /** With no turn, the change is the whole chat's. */
  show(session: SessionId, turn: number | null): Promise<void> {
    return this.open({ session, turn }).catch(complain);
  }

  async showLastTurn(session: SessionId): Promise<void> {
    try {
      const turn = await this.lastTurnWithChanges(session);
      if (turn === undefined) void vscode.window.showInformationMessage("No turn of this chat has changed a file.");
      else await this.open({ session, turn });
    } catch (error) {
      complain(error);
    }
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const { change, time, index, side } = JSON.parse(uri.query) as Address;
    const file = (await this.filesOf(change, time))[index];
    if (!file || file.texts) return file?.texts?.[side] ?? "";
    if (side !== (file.fate === "deleted" ? "old" : "new")) return "";
    return file.fate === "moved" ? "(The file was moved here.)" : "(The file is binary, secret or too large to show.)";
  }

  dispose(): void {
    this.registration.dispose();
  }

  private async open(change: GetDiff): Promise<void> {
    const time = Date.now();
    const files = await this.filesOf(change, time);
    const whose = change.turn === null ? "chat" : "turn";
    if (files.length === 0) return void vscode.window.showInformationMessage(`This ${whose} has changed no file.`);
    const rows = files.map(({ path, name, fate }, index) => {
      const uriOf = (side: Address["side"]): vscode.Uri => {
        const query = JSON.stringify({ change, time, index, side } satisfies Address);
        return vscode.Uri.from({ scheme: SCHEME, path: name.replace(/^\/?/, "/"), query });
      };
      const before = fate === "created" ? undefined : uriOf("old");
      return [vscode.Uri.file(path), before, fate === "deleted" ? undefined : uriOf("new")];
    });
    await vscode.commands.executeCommand("vscode.changes", `The ${whose}'s changes`, rows);
  }

  private filesOf(change: GetDiff, time: number): Promise<FileDiff[]> {
    if (this.latest?.time !== time) this.latest = { time, files: this.server.request("review/diff", change) };
    return this.latest.files;
  }

  private async lastTurnWithChanges(session: SessionId, before = Number.MAX_SAFE_INTEGER): Promise<number | undefined> {
    const { items, earlier } = await this.server.request("transcript/page", { session, before });
    const turns = items.flatMap((item) => (item.kind === "ending" && item.files?.length ? (item.turn ?? []) : []));
    return turns.at(-1) ?? (earlier ? this.lastTurnWithChanges(session, earlier) : undefined);
  }
}

function complain(error: unknown): void {
  void notify("warning", `pairls could not show the changes: ${messageOf(error)}`);
}
