// Shows a file's hunks in VS Code's diff editor, against a read-only document for the side that exists nowhere.

import { basename } from "node:path";
import * as vscode from "vscode";
import { absentText, foremost } from "@pairls/panel/model/hunks";
import type { Hunk } from "@pairls/panel/protocol";
import { loadedDocument, readFromDisk } from "../documents";
import type { Changes } from "./changes";

const SCHEME = "pairls-diff";

type Side = "old_text" | "new_text";

export class DiffView implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly registrations: vscode.Disposable;

  constructor(private readonly changes: Changes) {
    this.registrations = vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      changes.onChange(() => this.refresh()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => document.uri.scheme === "file" && this.refresh()),
    );
  }

  async show(file: vscode.Uri): Promise<void> {
    const hunks = foremost(this.changes.in(file));
    const state = hunks[0]?.state;
    if (!state) return;
    const virtual = (side: Side): vscode.Uri => file.with({ scheme: SCHEME, query: side });
    // A file that is created, moved or deleted may not be there to show.
    const isThere = !hunks.some((hunk) => hunk.is_whole_file);
    const before = isThere && state === "proposed" ? file : virtual("old_text");
    const after = isThere && state === "applied" ? file : virtual("new_text");
    await vscode.commands.executeCommand("vscode.diff", before, after, `${basename(file.path)} (${state} by pairls)`);
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const file = fileBehind(uri);
    const side = uri.query as Side;
    const hunks = foremost(this.changes.in(file));
    const whole = hunks.find((hunk) => hunk.is_whole_file);
    if (whole) return whole[side];
    const text = loadedDocument(file)?.getText() ?? (await readFromDisk(file).catch(() => ""));
    const absentState = side === "new_text" ? "proposed" : "applied";
    return withAbsentSides(
      text,
      hunks.filter((hunk) => hunk.state === absentState),
    );
  }

  dispose(): void {
    this.registrations.dispose();
  }

  private refresh(): void {
    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme === SCHEME) this.changed.fire(uri);
    }
  }
}

/** The file that a side of a diff stands for. Any other URI stands for itself. */
export function fileBehind(uri: vscode.Uri): vscode.Uri {
  return uri.scheme === SCHEME ? uri.with({ scheme: "file", query: "" }) : uri;
}

function withAbsentSides(text: string, hunks: Hunk[]): string {
  const lines = text.split(/(?<=\n)/);
  // Work from the end, so that the line numbers still to be used stay valid.
  for (const hunk of hunks.toReversed()) lines.splice(hunk.first_line - 1, hunk.line_count, absentText(hunk));
  return lines.join("");
}
