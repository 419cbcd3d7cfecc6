// Draws hunks in the code. The side that is not in the buffer goes beside it, or below it if it is a longer proposal.

import * as vscode from "vscode";
import { escapeInvisible, pluralize } from "@pairls/panel/model/format";
import { absentText, diffOf, linesOf } from "@pairls/panel/model/hunks";
import type { Hunk, HunkState } from "@pairls/panel/protocol";
import { drawable } from "../drawable";
import { type Inset, Insets } from "../insets";
import { type Changes, rangeOf } from "./changes";

const MAX_GHOST_LENGTH = 160;
/** An extension cannot tell how wide an editor is. Past this column, a proposal may be out of sight. */
const VISIBLE_COLUMNS = 75;

export function registerDecorations(changes: Changes): vscode.Disposable {
  const tints: Record<HunkState, vscode.TextEditorDecorationType> = {
    proposed: tint("removed"),
    applied: tint("inserted"),
  };
  const ghosts = vscode.window.createTextEditorDecorationType({});
  const insets = new Insets("proposals");

  const draw = (): void => {
    const blocks: Inset[] = [];
    for (const editor of vscode.window.visibleTextEditors) {
      // A side of a diff view has no column, and shows the changes already.
      const hunks = editor.viewColumn ? changes.in(editor.document.uri).filter((hunk) => !hunk.is_whole_file) : [];
      for (const [state, type] of Object.entries(tints)) {
        const covering = hunks.filter((hunk) => hunk.state === state && hunk.line_count > 0);
        editor.setDecorations(
          type,
          covering.map((hunk) => rangeOf(hunk, editor.document)),
        );
      }
      editor.setDecorations(
        ghosts,
        hunks.flatMap((hunk) => (isBlock(hunk) ? [] : ghostsOf(hunk, editor.document))),
      );
      blocks.push(...hunks.filter(isBlock).map((hunk) => insetOf(hunk, editor.document)));
    }
    insets.show(blocks);
  };
  return vscode.Disposable.from(
    ...Object.values(tints),
    ghosts,
    insets,
    changes.onChange(draw),
    vscode.window.onDidChangeVisibleTextEditors(draw),
  );
}

function tint(kind: "inserted" | "removed"): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor(`diffEditor.${kind}LineBackground`),
    overviewRulerColor: new vscode.ThemeColor(
      `editorOverviewRuler.${kind === "inserted" ? "added" : "deleted"}Foreground`,
    ),
    overviewRulerLane: vscode.OverviewRulerLane.Left,
  });
}

function isBlock({ state, old_text, new_text }: Hunk): boolean {
  const [first, ...more] = linesOf(new_text);
  if (state !== "proposed" || first === undefined) return false;
  return more.length > 0 || (linesOf(old_text)[0] ?? "").length + first.trim().length > VISIBLE_COLUMNS;
}

function insetOf(hunk: Hunk, document: vscode.TextDocument): Inset {
  const lines = linesOf(hunk.new_text);
  const count = pluralize(lines.length, "line");
  const place = hunk.line_count > 0 ? "instead" : hunk.first_line > 1 ? "here" : "above line 1";
  return {
    key: hunk.id,
    document,
    line: Math.max(Math.min(hunk.first_line + hunk.line_count - 1, document.lineCount) - 1, 0),
    title: hunk.is_streaming ? "pairls is writing…" : `pairls proposes ${count} ${place}`,
    code: lines.map(escapeInvisible).join("\n"),
  };
}

/** Each absent line goes after the line in its place. The last says how many did not fit, and a hover has them all. */
function ghostsOf(hunk: Hunk, document: vscode.TextDocument): vscode.DecorationOptions[] {
  const range = rangeOf(hunk, document);
  const absent = linesOf(absentText(hunk));
  const shown = absent.slice(0, range.end.line - range.start.line + 1);
  const isProposed = hunk.state === "proposed";
  const hoverMessage = new vscode.MarkdownString().appendCodeblock(diffOf(hunk).join("\n"), "diff");

  const ghost = (line: string, index: number): vscode.DecorationOptions => {
    const { end } = document.lineAt(range.start.line + index).range;
    const left = index === shown.length - 1 ? absent.length - shown.length : 0;
    const place = hunk.line_count === 0 ? "above: " : "";
    const more = left > 0 ? ` … ${left} more ${left === 1 ? "line" : "lines"}` : "";
    const text = line.trim().slice(0, MAX_GHOST_LENGTH);
    const after: vscode.ThemableDecorationAttachmentRenderOptions = {
      contentText: drawable(` ${isProposed ? "+" : "−"} ${place}${text}${more} `),
      margin: "0 0 0 3ch",
      color: new vscode.ThemeColor(`gitDecoration.${isProposed ? "added" : "deleted"}ResourceForeground`),
      backgroundColor: new vscode.ThemeColor("editor.background"),
    };
    return { range: new vscode.Range(end, end), renderOptions: { after } };
  };
  return [{ range, hoverMessage }, ...shown.map(ghost)];
}
