// Rewrites the selected lines by one instruction, with no chat. The reply arrives as a proposed hunk.

import * as vscode from "vscode";
import type { Hunk, Selection } from "@pairls/panel/protocol";
import { messageOf } from "@pairls/panel/transport";
import { offerRetry, remark } from "../notifications";
import { selectionOf } from "../selection";
import type { Server } from "../server/server";
import { type Changes, isQuickEdit, rangeOf } from "./changes";

export function registerQuickEdit(server: Server, changes: Changes): vscode.Disposable {
  /** The last instruction, if nothing came of it. The next box starts with it. */
  let unused = "";

  const rewrite = async (editor: vscode.TextEditor, range: vscode.Range): Promise<void> => {
    const { document } = editor;
    const { version } = document;
    const earlier = changes
      .in(document.uri)
      .find((hunk) => isQuickEdit(hunk) && rangeOf(hunk, document).intersection(range));
    if (earlier?.is_streaming) return remark("pairls is still writing here.");

    const instruction = await askHow(selectionOf(document.uri, range), earlier, unused);
    unused = "";
    if (!instruction?.trim()) return;
    // If the text has changed meanwhile, only the hunk or the selection has kept up with it.
    const refined = changes.in(document.uri).find(({ id }) => id === earlier?.id);
    const moved = refined ? rangeOf(refined, document) : editor.selection;
    const lines = selectionOf(document.uri, document.version === version ? range : moved);
    try {
      const hunk = await vscode.window.withProgress(
        { location: vscode.ProgressLocation.Window, title: "pairls is rewriting" },
        () => server.request("edit/quick", { ...lines, instruction, problems: problemsOn(lines, document.uri) }),
      );
      if (hunk) return;
      unused = instruction;
      remark("pairls has left the lines as they were.");
    } catch (error) {
      unused = instruction;
      void offerRetry(`pairls could not rewrite the lines: ${messageOf(error)}`).then(async (isWanted) => {
        if (!isWanted) return;
        const shown = await vscode.window.showTextDocument(document.uri, { viewColumn: editor.viewColumn });
        unused = instruction;
        await rewrite(shown, document.version === version ? range : shown.selection);
      });
    }
  };

  return vscode.Disposable.from(
    vscode.commands.registerCommand("pairls.rewrite", async () => {
      const editor = vscode.window.activeTextEditor;
      if (editor?.document.uri.scheme === "file") await rewrite(editor, editor.selection);
      else void vscode.window.showInformationMessage("Select the lines of a saved file to rewrite.");
    }),
    vscode.commands.registerCommand("pairls.refine", async (uri: vscode.Uri, hunk: Hunk) => {
      const editor = await vscode.window.showTextDocument(uri);
      await rewrite(editor, rangeOf(hunk, editor.document));
    }),
  );
}

function askHow(lines: Selection, earlier: Hunk | undefined, value: string): Thenable<string | undefined> {
  const { first_line: first, last_line: last } = lines;
  const place = first === last ? `line ${first}` : `lines ${first}–${last}`;
  return vscode.window.showInputBox({
    title: earlier ? "Refine the proposal with pairls" : `Rewrite ${place} with pairls`,
    placeHolder: earlier ? "What should be different?" : "How should these lines change?",
    value,
    ignoreFocusOut: true,
  });
}

function problemsOn({ first_line, last_line }: Selection, uri: vscode.Uri): string[] {
  return vscode.languages
    .getDiagnostics(uri)
    .filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning)
    .filter(({ range }) => range.start.line < last_line && range.end.line >= first_line - 1)
    .map(({ message }) => message);
}
