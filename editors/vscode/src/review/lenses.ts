// The choices above each hunk.

import * as vscode from "vscode";
import { VERBS } from "@pairls/panel/model/hunks";
import type { Hunk } from "@pairls/panel/protocol";
import { type Changes, rangeOf } from "./changes";

export function registerLenses(changes: Changes): vscode.Disposable {
  return vscode.languages.registerCodeLensProvider(
    { scheme: "file" },
    {
      onDidChangeCodeLenses: changes.onChange,
      provideCodeLenses: (document) => changes.in(document.uri).flatMap((hunk) => lensesOf(hunk, document)),
    },
  );
}

function lensesOf(hunk: Hunk, document: vscode.TextDocument): vscode.CodeLens[] {
  const { yes, no } = VERBS[hunk.state];
  const subject = hunk.is_whole_file ? `: ${hunk.title}` : "";
  const commands: vscode.Command[] = [
    { title: `$(check)\u00a0${yes.label}${subject}`, command: "pairls.acceptHunk", arguments: [hunk] },
    { title: `$(close)\u00a0${no.label}`, command: "pairls.rejectHunk", arguments: [hunk] },
    { title: "Diff", command: "pairls.showDiff", arguments: [document.uri] },
  ];
  return commands.map((command) => new vscode.CodeLens(rangeOf(hunk, document), command));
}
