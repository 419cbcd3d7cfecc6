// Wiring only. The extension draws and forwards; what happens is decided by the server.

import * as vscode from "vscode";
import { registerAsking } from "./asking";
import { ChatView } from "./chat-view";
import { registerCommitMessage } from "./commit-message";
import { registerComparing } from "./comparing";
import { Borrowed } from "./lending/borrowed";
import { reloadBuffers, saveBuffers } from "./lending/buffers";
import { Diagnostics } from "./lending/diagnostics";
import { askLanguageServer } from "./lending/languages";
import { Changes } from "./review/changes";
import { registerReviewCommands } from "./review/commands";
import { registerDecorations } from "./review/decorations";
import { DiffView } from "./review/diff-view";
import { registerLenses } from "./review/lenses";
import { registerQuickEdit } from "./review/quick-edit";
import { WholeChange } from "./review/whole-change";
import { Server } from "./server/server";
import { registerStatus } from "./status";
import { registerGhostText } from "./suggesting/ghost-text";
import { NextEdits } from "./suggesting/next-edits";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const borrowed = new Borrowed();
  const diagnostics = new Diagnostics(borrowed);
  const server = new Server(context.extensionPath, borrowed, {
    "buffers/save": saveBuffers,
    "buffers/reload": reloadBuffers,
    "language/diagnostics": (request) => diagnostics.answer(request),
    "language/request": (request) => askLanguageServer(request, borrowed),
  });
  const changes = new Changes(server);
  const diffView = new DiffView(changes);
  const wholeChange = new WholeChange(server);
  const chat = new ChatView(context.extensionUri, server, changes, diffView, wholeChange);
  const nextEdits = new NextEdits(server);
  context.subscriptions.push(
    borrowed,
    diagnostics,
    diffView,
    wholeChange,
    chat,
    nextEdits,
    registerAsking(chat, wholeChange),
    registerCommitMessage(server),
    registerComparing(server, chat),
    // Ghost text has Tab, so a next edit that promised it would mislead.
    registerGhostText(server, () => nextEdits.clear()),
    registerQuickEdit(server, changes),
    registerDecorations(changes),
    registerLenses(changes),
    registerReviewCommands(server, changes, diffView),
    registerStatus(server, chat, changes),
    vscode.commands.registerCommand("pairls.restart", () => server.restart()),
    vscode.commands.registerCommand("pairls.showLog", () => server.log.show()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("pairls.path")) void server.restart();
    }),
  );
  running = server;
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
