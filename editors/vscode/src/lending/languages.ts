// Lends other extensions' definitions, references, hovers and renames, in LSP's shapes.

import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient";
import type { AskLanguageServer, LanguageAnswer } from "@pairls/panel/protocol";
import { toRange } from "../ranges";
import type { Borrowed } from "./borrowed";

type Place = vscode.Location | vscode.LocationLink;
type Query = (uri: vscode.Uri, position: vscode.Position, newName: string) => Promise<unknown>;

const { executeCommand } = vscode.commands;

const QUERIES: Record<string, Query> = {
  "textDocument/definition": async (uri, position) =>
    (await executeCommand<Place[]>("vscode.executeDefinitionProvider", uri, position)).map(toLocation),
  "textDocument/references": async (uri, position) =>
    (await executeCommand<Place[]>("vscode.executeReferenceProvider", uri, position)).map(toLocation),
  "textDocument/hover": async (uri, position) =>
    toHover(await executeCommand<vscode.Hover[]>("vscode.executeHoverProvider", uri, position)),
  "textDocument/rename": async (uri, position, newName) =>
    toEdit(await executeCommand<vscode.WorkspaceEdit>("vscode.executeDocumentRenameProvider", uri, position, newName)),
};

export async function askLanguageServer(
  request: AskLanguageServer,
  borrowed: Borrowed,
): Promise<LanguageAnswer | null> {
  const query = QUERIES[request.method];
  if (!query) return null;
  try {
    const { uri } = await borrowed.load(vscode.Uri.parse(request.uri));
    const position = new vscode.Position(request.line, request.character["utf-16"] ?? 0);
    return { encoding: "utf-16", result: await query(uri, position, request.new_name ?? "") };
  } catch {
    // This is how VS Code says that nothing can answer.
    return null;
  }
}

function toLocation(place: Place): lsp.Location {
  return "targetUri" in place
    ? { uri: place.targetUri.toString(), range: toRange(place.targetSelectionRange ?? place.targetRange) }
    : { uri: place.uri.toString(), range: toRange(place.range) };
}

function toHover(hovers: vscode.Hover[]): lsp.Hover {
  const parts = hovers.flatMap(({ contents }) => contents);
  return { contents: parts.map((part) => (typeof part === "string" ? part : part.value)) };
}

function toEdit(edit: vscode.WorkspaceEdit): lsp.WorkspaceEdit {
  const texts = edit.entries().map(([uri, edits]) => ({
    textDocument: { uri: uri.toString(), version: null },
    edits: edits.map(({ range, newText }) => ({ range: toRange(range), newText })),
  }));
  return { documentChanges: [...texts, ...movesIn(edit)] };
}

/** The public API hides an edit's file operations. Without them, a module's rename would be half done. */
function movesIn(edit: vscode.WorkspaceEdit): lsp.RenameFile[] {
  const entries = (edit as { _allEntries?: () => { from?: vscode.Uri; to?: vscode.Uri }[] })._allEntries?.() ?? [];
  return entries.flatMap(({ from, to }) =>
    from && to ? [{ kind: "rename" as const, oldUri: from.toString(), newUri: to.toString() }] : [],
  );
}
