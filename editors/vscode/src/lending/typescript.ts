// Asks VS Code's own TypeScript server for a file's problems. Unasked, it reports only on files that have a tab.

import * as vscode from "vscode";
import type { Diagnostic } from "@pairls/panel/protocol";

/** What its diagnostics give as their `source`. */
export const TYPESCRIPT_SOURCE = "ts";

interface Reply {
  body?: { start: { line: number }; text: string; category: string }[];
}

export function isScript(uri: vscode.Uri): boolean {
  return /\.([cm]?[jt]s|[jt]sx)$/.test(uri.path);
}

/** Undefined if it cannot answer, or the user has turned its checks off, as those of Deno and Flow do. */
export async function askTypeScript(document: vscode.TextDocument): Promise<Diagnostic[] | undefined> {
  const settings = vscode.workspace.getConfiguration(undefined, document);
  const switches = ["js/ts.validate.enabled", `${document.languageId.replace(/react$/, "")}.validate.enable`];
  if (switches.some((name) => settings.get(name) === false)) return undefined;

  const ask = (kind: string): Thenable<Reply["body"]> =>
    vscode.commands.executeCommand<Reply | undefined>("typescript.tsserverRequest", kind, { file: document.uri }).then(
      (reply) => reply?.body,
      () => undefined,
    );
  const [syntax, types] = await Promise.all([ask("syntacticDiagnosticsSync"), ask("semanticDiagnosticsSync")]);
  if (!syntax || !types) return undefined;
  return [...syntax, ...types]
    .filter(({ category }) => category === "error" || category === "warning")
    .map(({ start, text, category }) => ({
      uri: document.uri.toString(),
      line: start.line,
      is_error: category === "error",
      message: text,
    }));
}
