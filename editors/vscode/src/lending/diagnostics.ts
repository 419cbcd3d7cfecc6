// Lends other extensions' diagnostics, less those that were made for an earlier text.

import { extname } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import * as vscode from "vscode";
import type { Diagnostic, GetDiagnostics } from "@pairls/panel/protocol";
import { until } from "./waiting";

/** Many servers report in instalments: first nothing or the syntax, then the types. */
const SETTLING_MS = 300;

export class Diagnostics implements vscode.Disposable {
  /** A diagnostic has no version, but a new report makes new objects. These were there when their file changed. */
  private readonly outdated = new WeakSet<vscode.Diagnostic>();
  /** The URIs of files that have changed since the last report on them. */
  private readonly unreported = new Set<string>();
  /** The file name extensions that something has reported on, if only to say that all is well. */
  private readonly checkedKinds = new Set(vscode.languages.getDiagnostics().map(([uri]) => extname(uri.path)));

  private readonly listeners = vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (document.uri.scheme !== "file" || contentChanges.length === 0) return;
      vscode.languages.getDiagnostics(document.uri).forEach((diagnostic) => this.outdated.add(diagnostic));
      this.unreported.add(document.uri.toString());
    }),
    vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      for (const uri of uris) {
        this.unreported.delete(uri.toString());
        this.checkedKinds.add(extname(uri.path));
      }
    }),
  );

  async answer({ uri, wait_ms }: GetDiagnostics): Promise<Diagnostic[] | null> {
    const file = uri ? vscode.Uri.parse(uri) : undefined;
    if (file && wait_ms > 0 && !(await this.nextReport(file, wait_ms))) return null;
    const files = file ? [file] : vscode.languages.getDiagnostics().map(([uri]) => uri);
    const all = files.flatMap((uri) => problemsIn(uri).map((diagnostic) => ({ uri, diagnostic })));
    const current = all.filter(({ diagnostic }) => !this.outdated.has(diagnostic));
    // An empty list would claim that the outdated ones are fixed.
    if (current.length === 0 && all.length > 0) return null;
    return current.map(({ uri, diagnostic }) => ({
      uri: uri.toString(),
      line: diagnostic.range.start.line + 1,
      is_error: diagnostic.severity === vscode.DiagnosticSeverity.Error,
      message: diagnostic.message,
    }));
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private async nextReport(uri: vscode.Uri, waitMs: number): Promise<boolean> {
    if (!this.checkedKinds.has(extname(uri.path))) return false;
    const deadline = Date.now() + waitMs;
    const isReported = (): boolean => !this.unreported.has(uri.toString());
    if (!(await until(vscode.languages.onDidChangeDiagnostics, waitMs, isReported))) return false;
    await pause(Math.max(0, Math.min(SETTLING_MS, deadline - Date.now())));
    return true;
  }
}

function problemsIn(uri: vscode.Uri): vscode.Diagnostic[] {
  if (uri.scheme !== "file") return [];
  return vscode.languages.getDiagnostics(uri).filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
}
