// Gives one task to several models, each in a copy of the project, or shows what they have made of it.

import * as vscode from "vscode";
import type { ChatView } from "./chat-view";
import type { Server } from "./server/server";

export function registerComparing(server: Server, chat: ChatView): vscode.Disposable {
  /** The next box starts with it, in case the server refused the models. */
  let lastTask = "";

  return vscode.commands.registerCommand("pairls.compare", async () => {
    const { copy } = await server.request("session/status", { session: await chat.current() });
    if (copy?.rivals.length) return chat.send("/compare");

    const names = server.request("model/list", {}).then((models) => models.map(({ name }) => name));
    const models = await vscode.window.showQuickPick(names, {
      title: "Compare models with pairls",
      placeHolder: "Pick two or more",
      canPickMany: true,
    });
    if (!models) return;
    if (models.length < 2) return void vscode.window.showInformationMessage("Pick two or more models to compare.");
    const task = await vscode.window.showInputBox({
      title: `Compare ${models.length} models with pairls`,
      placeHolder: "What should each of them do?",
      value: lastTask,
      ignoreFocusOut: true,
    });
    if (!task?.trim()) return;
    lastTask = task;
    await chat.send(`/compare ${models.join(",")} ${task}`);
  });
}
