// Wiring only. The extension draws and forwards; what happens is decided by the server.

import * as vscode from "vscode";
import { registerAsking } from "./asking";
import { ChatView } from "./chat-view";
import { reloadBuffers, saveBuffers } from "./lending/buffers";
import { Diagnostics } from "./lending/diagnostics";
import { askLanguageServer } from "./lending/languages";
import { Changes } from "./review/changes";
import { registerReviewCommands } from "./review/commands";
import { registerDecorations } from "./review/decorations";
import { DiffView } from "./review/diff-view";
import { registerLenses } from "./review/lenses";
import { Server } from "./server/server";
import { registerStatus } from "./status";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const diagnostics = new Diagnostics();
  const server = new Server(context.extensionPath, {
    "buffers/save": saveBuffers,
    "buffers/reload": reloadBuffers,
    "language/diagnostics": (request) => diagnostics.answer(request),
    "language/request": askLanguageServer,
  });
  const changes = new Changes(server);
  const diffView = new DiffView(changes);
  const chat = new ChatView(context.extensionUri, server, changes, diffView);
  context.subscriptions.push(
    diagnostics,
    diffView,
    chat,
    registerAsking(chat),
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
