// Deciding on hunks and moving between them, from the editor.

import * as vscode from "vscode";
import { type Verdict, foremost, resolution } from "@pairls/panel/model/hunks";
import type { Hunk } from "@pairls/panel/protocol";
import { messageOf, unlessNotFound } from "@pairls/panel/transport";
import { isSame } from "../documents";
import { notify, remark } from "../notifications";
import type { Server } from "../server/server";
import { type Changes, type FileHunks, rangeOf } from "./changes";
import { type DiffView, fileBehind, placedIn } from "./diff-view";

export function registerReviewCommands(server: Server, changes: Changes, diffView: DiffView): vscode.Disposable {
  /** The second click of a double click names these again. */
  const deciding = new Set<string>();
  const decide = async (named: Hunk[], verdict: Verdict): Promise<void> => {
    if (named.length === 0) return remark("pairls has no change here.");
    const whole = named.filter((hunk) => verdict === "no" || !hunk.is_streaming);
    if (whole.length === 0) return remark("pairls is still writing here.");
    const hunks = whole.filter(({ id }) => !deciding.has(id));
    if (hunks.length === 0) return;
    hunks.forEach(({ id }) => deciding.add(id));
    try {
      await server.request("review/resolve", resolution(hunks, verdict)).catch(unlessNotFound);
    } catch (error) {
      void notify("warning", `pairls: ${messageOf(error)}`);
    } finally {
      hunks.forEach(({ id }) => deciding.delete(id));
    }
  };
  const inFile = (uri = activeFile()): Hunk[] => (uri ? foremost(changes.in(fileBehind(uri))) : []);

  const commands = {
    acceptHunk: (hunk?: Hunk) => decide(hunk ? [hunk] : atCursor(changes), "yes"),
    rejectHunk: (hunk?: Hunk) => decide(hunk ? [hunk] : atCursor(changes), "no"),
    acceptFile: (uri?: vscode.Uri) => decide(inFile(uri), "yes"),
    rejectFile: (uri?: vscode.Uri) => decide(inFile(uri), "no"),
    nextHunk: () => step(changes, diffView, 1),
    previousHunk: () => step(changes, diffView, -1),
    showDiff: (uri = activeFile()) => uri && diffView.show(fileBehind(uri)),
  };
  return vscode.Disposable.from(
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`pairls.${name}`, run)),
    changes.onChange(() => {
      const paths = changes.files().map(({ uri }) => uri.fsPath);
      void vscode.commands.executeCommand("setContext", "pairls.changedPaths", paths);
      void vscode.commands.executeCommand("setContext", "pairls.hasChanges", paths.length > 0);
    }),
  );
}

/** Goes to a file's first hunk, or the one given. */
export async function reveal({ uri, hunks: [hunk] }: FileHunks, diffView: DiffView): Promise<void> {
  if (!hunk) return;
  if (hunk.is_whole_file) return diffView.show(uri);
  const start = new vscode.Position(hunk.first_line - 1, 0);
  await vscode.window.showTextDocument(uri, { selection: new vscode.Range(start, start) });
}

function activeFile(): vscode.Uri | undefined {
  return vscode.window.activeTextEditor?.document.uri;
}

/** The hunk at the cursor, or else the first in the selection, or else one that concerns the whole file. */
function atCursor(changes: Changes): Hunk[] {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return [];
  const { document, selection } = editor;
  const all = placedIn(document.uri, changes.in(fileBehind(document.uri)));
  const ofLines = all.filter((hunk) => !hunk.is_whole_file);
  return foremost([
    ...ofLines.filter((hunk) => rangeOf(hunk, document).contains(selection.active)),
    ...ofLines.filter((hunk) => rangeOf(hunk, document).intersection(selection)),
    ...all.filter((hunk) => hunk.is_whole_file),
  ]).slice(0, 1);
}

/** Moves through the hunks of all files, and wraps around. */
async function step(changes: Changes, diffView: DiffView, direction: 1 | -1): Promise<void> {
  const stops = changes.files().flatMap(({ uri, hunks }) => hunks.map((hunk) => ({ uri, hunk })));
  if (direction < 0) stops.reverse();
  const editor = vscode.window.activeTextEditor;
  const isAhead = ({ uri, hunk }: { uri: vscode.Uri; hunk: Hunk }): boolean => {
    if (!editor) return true;
    const here = fileBehind(editor.document.uri);
    if (!isSame(uri, here)) return uri.path.localeCompare(here.path) * direction > 0;
    const distance = rangeOf(hunk, editor.document).start.line - editor.selection.active.line;
    return !hunk.is_whole_file && distance * direction > 0;
  };
  const next = stops.find(isAhead) ?? stops[0];
  if (next) await reveal({ uri: next.uri, hunks: [next.hunk] }, diffView);
}
