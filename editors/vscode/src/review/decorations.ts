// Draws hunks in the code. An extension cannot add lines, so the side that is not in the buffer goes beside it.

import * as vscode from "vscode";
import { escapeInvisible } from "@pairls/panel/model/format";
import { absentText, diffOf, linesOf } from "@pairls/panel/model/hunks";
import type { Hunk, HunkState } from "@pairls/panel/protocol";
import { type Changes, rangeOf } from "./changes";

const MAX_GHOST_LENGTH = 160;

export function registerDecorations(changes: Changes): vscode.Disposable {
  const tints: Record<HunkState, vscode.TextEditorDecorationType> = {
    proposed: tint("removed"),
    applied: tint("inserted"),
  };
  const ghosts = vscode.window.createTextEditorDecorationType({});

  const draw = (): void => {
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
        hunks.flatMap((hunk) => ghostsOf(hunk, editor.document)),
      );
    }
  };
  return vscode.Disposable.from(
    ...Object.values(tints),
    ghosts,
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
    // It ends up in a CSS string, which a control character could break out of.
    const text = escapeInvisible(line.trim().slice(0, MAX_GHOST_LENGTH));
    const after: vscode.ThemableDecorationAttachmentRenderOptions = {
      contentText: `\u00a0${isProposed ? "+" : "−"} ${place}${text}${more}\u00a0`,
      margin: "0 0 0 3ch",
      color: new vscode.ThemeColor(`gitDecoration.${isProposed ? "added" : "deleted"}ResourceForeground`),
      backgroundColor: new vscode.ThemeColor("editor.background"),
    };
    return { range: new vscode.Range(end, end), renderOptions: { after } };
  };
  return [{ range, hoverMessage }, ...shown.map(ghost)];
}
