// The unreviewed hunks, as the server last told them.

import * as vscode from "vscode";
import type { Hunk } from "@pairls/panel/protocol";
import type { Server } from "../server/server";

export interface FileHunks {
  uri: vscode.Uri;
  hunks: Hunk[];
}

export class Changes {
  private readonly byUri = new Map<string, FileHunks>();
  private readonly changed = new vscode.EventEmitter<void>();
  private announcement: NodeJS.Timeout | undefined;
  readonly onChange = this.changed.event;

  constructor(server: Server) {
    server.onHunks(({ uri: spelling, hunks }) => {
      const uri = vscode.Uri.parse(spelling);
      if (hunks.length > 0) this.byUri.set(uri.toString(), { uri, hunks });
      else this.byUri.delete(uri.toString());
      this.announce();
    });
    server.onConnection(({ state }) => {
      if (state === "ready") return;
      this.byUri.clear();
      this.announce();
    });
  }

  /** In the order of their paths. */
  files(): FileHunks[] {
    return [...this.byUri.values()].sort((first, second) => first.uri.path.localeCompare(second.uri.path));
  }

  in(uri: vscode.Uri): Hunk[] {
    return this.byUri.get(uri.toString())?.hunks ?? [];
  }

  /** Hunks come a file at a time, and a change to a thousand files should be drawn once. */
  private announce(): void {
    this.announcement ??= setTimeout(() => {
      this.announcement = undefined;
      this.changed.fire();
    }, 10);
  }
}

export function isQuickEdit(hunk: Hunk): boolean {
  return hunk.session === "" && hunk.state === "proposed";
}

/** The whole lines that a hunk covers. For one between two lines, that is the line after it. */
export function rangeOf(hunk: Hunk, document: vscode.TextDocument): vscode.Range {
  const lineAt = (line: number): vscode.TextLine => document.lineAt(Math.min(line, document.lineCount) - 1);
  return lineAt(hunk.first_line).range.union(lineAt(hunk.first_line + Math.max(hunk.line_count - 1, 0)).range);
}
