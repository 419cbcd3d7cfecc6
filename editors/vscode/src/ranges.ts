// Positions and ranges, between VS Code's classes and LSP's plain shapes.

import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient";

export function toPosition({ line, character }: vscode.Position): lsp.Position {
  return { line, character };
}

export function toRange({ start, end }: vscode.Range): lsp.Range {
  return { start: toPosition(start), end: toPosition(end) };
}

export function fromRange({ start, end }: lsp.Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}
