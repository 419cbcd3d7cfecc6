// The choices above each hunk.

import * as vscode from "vscode";
import { VERBS } from "@pairls/panel/model/hunks";
import type { Hunk } from "@pairls/panel/protocol";
import { type Changes, isQuickEdit, rangeOf } from "./changes";

export function registerLenses(changes: Changes): vscode.Disposable {
  // VS Code draws lenses only after a pause in such events, so a hunk that streams must not fire one as it grows.
  const changed = new vscode.EventEmitter<void>();
  let drawn = "";
  const follow = (): void => {
    const hunks = changes.files().flatMap(({ hunks }) => hunks);
    const now = JSON.stringify(hunks, ["id", "state", "title", "is_streaming", "first_line", "line_count"]);
    if (now !== drawn) changed.fire();
    drawn = now;
  };
  const provideCodeLenses = (document: vscode.TextDocument): vscode.CodeLens[] =>
    changes
      .in(document.uri)
      .flatMap((hunk) => choices(hunk, document.uri).map((one) => new vscode.CodeLens(rangeOf(hunk, document), one)));
  return vscode.Disposable.from(
    changes.onChange(follow),
    vscode.languages.registerCodeLensProvider(
      { scheme: "file" },
      { onDidChangeCodeLenses: changed.event, provideCodeLenses },
    ),
  );
}

function choices(hunk: Hunk, uri: vscode.Uri): vscode.Command[] {
  if (hunk.is_streaming) return [{ title: "$(debug-stop)\u00a0Stop", command: "pairls.rejectHunk", arguments: [hunk] }];
  const { yes, no } = VERBS[hunk.state];
  const subject = hunk.is_whole_file ? `: ${hunk.title}` : "";
  return [
    { title: `$(check)\u00a0${yes.label}${subject}`, command: "pairls.acceptHunk", arguments: [hunk] },
    { title: `$(close)\u00a0${no.label}`, command: "pairls.rejectHunk", arguments: [hunk] },
    ...(isQuickEdit(hunk) ? [{ title: "$(edit)\u00a0Refine", command: "pairls.refine", arguments: [uri, hunk] }] : []),
    { title: "Diff", command: "pairls.showDiff", arguments: [uri] },
  ];
}
