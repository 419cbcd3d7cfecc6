// Keeps buffers and the disk in step around the agent's commands.

import * as vscode from "vscode";
import type { ReloadBuffers, SaveBuffers } from "@pairls/panel/protocol";
import { isSame, loadedDocument, readFromDisk } from "../documents";
import { until } from "../waiting";

const RELOAD_PATIENCE_MS = 5000;

export function saveBuffers({ uris }: SaveBuffers): Promise<boolean> {
  return forEvery(uris, save);
}

export function reloadBuffers({ uris }: ReloadBuffers): Promise<boolean> {
  return forEvery(uris, reload);
}

async function forEvery(uris: string[], act: (document: vscode.TextDocument) => Promise<boolean>): Promise<boolean> {
  const documents = uris.flatMap((uri) => loadedDocument(vscode.Uri.parse(uri)) ?? []);
  return (await Promise.all(documents.map(act))).every(Boolean);
}

async function save(document: vscode.TextDocument): Promise<boolean> {
  if (!document.isDirty) return true;
  // A formatter would move the text under the user's cursor. VS Code can skip it for the active tab alone.
  const active = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  if (active instanceof vscode.TabInputText && isSame(active.uri, document.uri)) {
    // Typing makes it dirty again at once, so only the event tells that it was saved.
    let isSaved = false;
    const listener = vscode.workspace.onDidSaveTextDocument((saved) => (isSaved ||= saved === document));
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
    listener.dispose();
    if (isSaved) return true;
  }
  return document.save();
}

/** VS Code reloads a clean buffer once its watcher notices, and has no command to hurry that safely. */
export async function reload(document: vscode.TextDocument): Promise<boolean> {
  const onDisk = await readFromDisk(document.uri).then(withPlainLineEnds, () => undefined);
  if (onDisk === undefined || document.isDirty) return false;
  const isCurrent = (): boolean => withPlainLineEnds(document.getText()) === onDisk;
  return until(vscode.workspace.onDidChangeTextDocument, RELOAD_PATIENCE_MS, isCurrent);
}

function withPlainLineEnds(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}
