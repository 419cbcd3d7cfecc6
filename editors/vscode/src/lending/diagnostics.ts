// Lends other extensions' diagnostics, less those that were made for an earlier text.

import { extname } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import * as vscode from "vscode";
import type { Diagnostic, GetDiagnostics } from "@pairls/panel/protocol";
import { loadedDocument } from "../documents";
import { until } from "../waiting";
import type { Borrowed } from "./borrowed";
import { TYPESCRIPT_SOURCE, askTypeScript, isScript } from "./typescript";

/** Many servers report in instalments: first nothing or the syntax, then the types. */
const SETTLING_MS = 300;
/** Nothing has looked at a closed file yet, so it needs a wait even if it has not been edited. */
const CLOSED_FILE_WAIT_MS = 1400;

export class Diagnostics implements vscode.Disposable {
  /** A diagnostic has no version, but a new report makes new objects. These were there when their file changed. */
  private readonly outdated = new WeakSet<vscode.Diagnostic>();
  /** The URIs of files that have been loaded or changed since the last report on them. */
  private readonly unreported = new Set<string>();
  /** The file name extensions that something has reported on, if only to say that all is well. */
  private readonly checkedKinds = new Set(vscode.languages.getDiagnostics().map(([uri]) => extname(uri.path)));
  /** By file name extension, whether reports come for files that have no tab, once that has been tried. */
  private readonly checksClosed = new Map<string, boolean>();

  private readonly listeners = vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument((document) => {
      if (this.borrowed.has(document)) this.unreported.add(document.uri.toString());
    }),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (document.uri.scheme !== "file" || contentChanges.length === 0) return;
      vscode.languages.getDiagnostics(document.uri).forEach((diagnostic) => this.outdated.add(diagnostic));
      this.unreported.add(document.uri.toString());
    }),
    vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      for (const uri of uris.filter(({ scheme }) => scheme === "file")) {
        const wasAwaited = this.unreported.delete(uri.toString());
        const document = loadedDocument(uri);
        if (wasAwaited && document && this.borrowed.has(document)) this.checksClosed.set(extname(uri.path), true);
        // Some extensions clear their diagnostics for every file that is closed, of whatever kind.
        if (document || problemsIn(uri).length > 0) this.checkedKinds.add(extname(uri.path));
      }
    }),
  );

  constructor(private readonly borrowed: Borrowed) {}

  async answer({ uri, wait_ms }: GetDiagnostics): Promise<Diagnostic[] | null> {
    if (!uri) return this.reported(vscode.languages.getDiagnostics().map(([uri]) => uri));
    const file = vscode.Uri.parse(uri);
    const isWorthLoading = isScript(file) || this.checkedKinds.has(extname(file.path));
    const document = isWorthLoading ? await this.borrowed.load(file).catch(() => undefined) : loadedDocument(file);
    if (!document) return null;

    const asked = isScript(file) && (await askTypeScript(document));
    if (asked) return [...asked, ...(this.reported([file], TYPESCRIPT_SOURCE) ?? [])];
    const isCurrent = this.borrowed.has(document)
      ? await this.nextReportOnClosed(file, wait_ms)
      : wait_ms === 0 || (await this.nextReport(file, wait_ms));
    return isCurrent ? this.reported([file]) : null;
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private reported(files: vscode.Uri[], exceptSource?: string): Diagnostic[] | null {
    const all = files
      .flatMap((uri) => problemsIn(uri).map((diagnostic) => ({ uri, diagnostic })))
      .filter(({ diagnostic }) => !exceptSource || diagnostic.source !== exceptSource);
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

  /** Many extensions look only at tabs, and waiting for those again would slow every edit. */
  private async nextReportOnClosed(uri: vscode.Uri, waitMs: number): Promise<boolean> {
    const kind = extname(uri.path);
    if (this.checksClosed.get(kind) === false) return false;
    const hasCome = await this.nextReport(uri, Math.max(waitMs, CLOSED_FILE_WAIT_MS));
    if (!this.checksClosed.has(kind)) this.checksClosed.set(kind, hasCome);
    return hasCome;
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
