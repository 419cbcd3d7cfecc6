import { sep } from "node:path";
import * as vscode from "vscode";
import type { Selection } from "@pairls/panel/protocol";

export function selectionOf(uri: vscode.Uri, { start, end }: vscode.Range): Selection {
  // A selection of whole lines ends at the start of the next one.
  const lastLine = end.character === 0 && end.line > start.line ? end.line : end.line + 1;
  // The panel splits paths at forward slashes, which Windows accepts too.
  return { path: uri.fsPath.replaceAll(sep, "/"), first_line: start.line + 1, last_line: lastLine };
}

/** What is selected in the active file, or else the cursor's line. */
export function activeSelection(): Selection | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor?.document.uri.scheme === "file" ? selectionOf(editor.document.uri, editor.selection) : undefined;
}
