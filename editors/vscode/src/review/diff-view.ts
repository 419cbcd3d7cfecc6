// Shows a file's hunks in VS Code's diff editor, against a read-only document for the side that exists nowhere.

import { basename } from "node:path";
import * as vscode from "vscode";
import { absentText, foremost, linesOf } from "@pairls/panel/model/hunks";
import type { Fate, Hunk, HunkState } from "@pairls/panel/protocol";
import { loadedDocument, readFromDisk } from "../documents";
import type { Changes } from "./changes";

const SCHEME = "pairls-diff";

const FATES: Record<Fate, string> = { created: "new file", deleted: "deletion", moved: "move" };

type Side = "old_text" | "new_text";

export class DiffView implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly closing = new WeakSet<vscode.Tab>();
  private readonly registrations: vscode.Disposable;

  constructor(private readonly changes: Changes) {
    this.registrations = vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      changes.onChange(() => this.refresh()),
      changes.onChange(() => this.closeDecided()),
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
    const fate = hunks.find((hunk) => hunk.is_whole_file)?.fate;
    const title = `${basename(file.path)} (${fate ? `${FATES[fate]} ` : ""}${state} by pairls)`;
    await vscode.commands.executeCommand("vscode.diff", before, after, title);
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const file = fileBehind(uri);
    const side = uri.query as Side;
    const hunks = foremost(this.changes.in(file));
    const whole = hunks.find((hunk) => hunk.is_whole_file);
    if (whole) return whole[side];
    const text = loadedDocument(file)?.getText() ?? (await readFromDisk(file).catch(() => ""));
    return withAbsentSides(
      text,
      hunks.filter((hunk) => hunk.state === swappedState(uri)),
    );
  }

  dispose(): void {
    this.registrations.dispose();
  }

  private async closeDecided(): Promise<void> {
    for (const tab of vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs)) {
      if (!(tab.input instanceof vscode.TabInputTextDiff)) continue;
      const side = [tab.input.original, tab.input.modified].find(({ scheme }) => scheme === SCHEME);
      if (!side || this.changes.in(fileBehind(side)).length > 0 || this.closing.has(tab)) continue;
      this.closing.add(tab);
      // Closing the only tab of unsaved text would ask whether to save it.
      const { viewColumn } = tab.group;
      const place = { viewColumn, preview: false, preserveFocus: true, background: !tab.isActive };
      if (tab.isDirty) await vscode.commands.executeCommand("vscode.open", fileBehind(side), place);
      await vscode.window.tabGroups.close(tab, true);
    }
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

/** A file's hunks, at the lines that they have in this document, which may be a side of a diff. */
export function placedIn(uri: vscode.Uri, hunks: Hunk[]): Hunk[] {
  if (uri.scheme !== SCHEME) return hunks;
  let shift = 0;
  return hunks.map((hunk) => {
    const isSwapped = hunk.state === swappedState(uri);
    const count = isSwapped ? linesOf(absentText(hunk)).length : hunk.line_count;
    const placed = { ...hunk, first_line: hunk.first_line + shift, line_count: count };
    shift += count - hunk.line_count;
    return placed;
  });
}

/** The state of the hunks whose text on this side is not in the file. */
function swappedState(side: vscode.Uri): HunkState {
  return (side.query as Side) === "new_text" ? "proposed" : "applied";
}

function withAbsentSides(text: string, hunks: Hunk[]): string {
  const lines = text.split(/(?<=\n)/);
  // Work from the end, so that the line numbers still to be used stay valid.
  for (const hunk of hunks.toReversed()) lines.splice(hunk.first_line - 1, hunk.line_count, absentText(hunk));
  return lines.join("");
}
