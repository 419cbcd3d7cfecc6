// The ways into the chat from the editor: commands, keys and the code action.

import * as vscode from "vscode";
import type { Selection } from "@pairls/panel/protocol";
import type { ChatView } from "./chat-view";
import type { WholeChange } from "./review/whole-change";
import { selectionOf } from "./selection";

const PICKERS = {
  newChat: "/new",
  newChatInCopy: "/workcopy",
  branchCopy: "/branch",
  discardCopy: "/discard",
  pastChats: "/resume",
  forkChat: "/fork",
  deleteChat: "/delete",
  pickModel: "/model",
  pickMode: "/mode",
  pickAgent: "/agent",
  pickEffort: "/effort",
  showSubagents: "/tasks",
  autopilotOn: "/autopilot on",
  setUpCompletion: "/completion",
};
const ACTIONS = {
  cancel: "/cancel",
  resume: "/continue",
  undo: "/undo",
  redo: "/redo",
  autopilotOff: "/autopilot off",
  showTodos: "/todo",
  showContext: "/context",
  compact: "/compact",
  exportChat: "/export",
  mergeCopy: "/merge",
  snoozeCompletion: "/completion snooze",
};

export function registerAsking(chat: ChatView, wholeChange: WholeChange): vscode.Disposable {
  const command = (name: string, run: (selection: Selection) => unknown): vscode.Disposable =>
    vscode.commands.registerCommand(`pairls.${name}`, run);
  return vscode.Disposable.from(
    ...Object.entries(PICKERS).map(([name, content]) =>
      command(name, async () => {
        await chat.focus();
        await chat.send(content);
      }),
    ),
    ...Object.entries(ACTIONS).map(([name, content]) => command(name, () => chat.send(content))),
    command("ask", () => chat.focus()),
    command("showTurnChanges", async () => wholeChange.showLastTurn(await chat.current())),
    command("showChatChanges", async () => wholeChange.show(await chat.current(), null)),
    command("renameChat", () => rename(chat)),
    command("fix", (selection) => chat.send("Fix this.", selection)),
    command("allow", () => chat.answer("allow")),
    command("deny", () => chat.answer("deny")),
    vscode.languages.registerCodeActionsProvider(
      { scheme: "file" },
      { provideCodeActions: (document, _range, { diagnostics }) => fixes(document.uri, diagnostics) },
      { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix] },
    ),
  );
}

async function rename(chat: ChatView): Promise<void> {
  const title = await vscode.window.showInputBox({
    title: "Rename the chat",
    placeHolder: "Leave this empty to have a model name it",
    ignoreFocusOut: true,
  });
  if (title !== undefined) await chat.send(`/title ${title}`);
}

function fixes(uri: vscode.Uri, diagnostics: readonly vscode.Diagnostic[]): vscode.CodeAction[] {
  if (diagnostics.length === 0) return [];
  const range = diagnostics.map(({ range }) => range).reduce((all, next) => all.union(next));
  const selection: Selection = { ...selectionOf(uri, range), problems: diagnostics.map(({ message }) => message) };
  const action = new vscode.CodeAction("Fix with pairls", vscode.CodeActionKind.QuickFix);
  action.command = { title: action.title, command: "pairls.fix", arguments: [selection] };
  return [action];
}
