import * as vscode from "vscode";

export function isSame(first: vscode.Uri, second: vscode.Uri): boolean {
  return first.toString() === second.toString();
}

/** Unlike `openTextDocument`, it loads nothing. The server edits a loaded file in its buffer rather than on disk. */
export function loadedDocument(uri: vscode.Uri): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => isSame(document.uri, uri));
}

export async function readFromDisk(uri: vscode.Uri): Promise<string> {
  return vscode.workspace.decode(await vscode.workspace.fs.readFile(uri), { uri });
}
