// Files that are loaded only so that other extensions look at them. They have no tab, and the server is not told of
// them, since it would then edit them in their buffers, and each would get a tab with unsaved text.

import * as vscode from "vscode";
import { loadedDocument } from "../documents";
import { reload } from "./buffers";

export class Borrowed implements vscode.Disposable {
  private readonly claimed = new vscode.EventEmitter<vscode.TextDocument>();
  /** The user has opened or changed one, so it is an ordinary document from now on. */
  readonly onClaim = this.claimed.event;

  private readonly loading = new Set<string>();
  /** Each with its own language. */
  private readonly languages = new WeakMap<vscode.TextDocument, string>();
  private readonly deletions = vscode.workspace.createFileSystemWatcher("**", true, true, false);
  private readonly listeners = vscode.Disposable.from(
    this.deletions,
    this.deletions.onDidDelete(() => void this.followDisk()),
    vscode.workspace.onDidOpenTextDocument((document) => {
      if (this.loading.delete(document.uri.toString())) this.languages.set(document, document.languageId);
    }),
    vscode.workspace.onDidChangeTextDocument(({ document }) => document.isDirty && this.claim(document)),
    vscode.window.onDidChangeVisibleTextEditors((editors) => editors.forEach(({ document }) => this.claim(document))),
  );

  has(document: vscode.TextDocument): boolean {
    return this.languages.has(document);
  }

  /** The file's document, with the text that the server sees. Throws if it cannot be had. */
  async load(uri: vscode.Uri): Promise<vscode.TextDocument> {
    await this.followDisk();
    if (!loadedDocument(uri)) this.loading.add(uri.toString());
    try {
      const document = await vscode.workspace.openTextDocument(uri);
      if (this.has(document) && !(await reload(document))) throw new Error(`${uri.fsPath} is behind the disk.`);
      return document;
    } finally {
      this.loading.delete(uri.toString());
    }
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private claim(document: vscode.TextDocument): void {
    const language = this.languages.get(document);
    if (language === undefined) return;
    this.languages.delete(document);
    this.claimed.fire(document);
    void setLanguage(document, language);
  }

  /** A document cannot be unloaded. As plain text, a deleted one at least stops satisfying the imports of it. */
  private async followDisk(): Promise<void> {
    const follow = async (document: vscode.TextDocument): Promise<void> => {
      const isThere = await vscode.workspace.fs.stat(document.uri).then(Boolean, () => false);
      const language = this.languages.get(document);
      if (language) await setLanguage(document, isThere ? language : "plaintext");
    };
    await Promise.all(vscode.workspace.textDocuments.filter((document) => this.has(document)).map(follow));
  }
}

async function setLanguage(document: vscode.TextDocument, language: string): Promise<void> {
  if (document.isClosed || document.languageId === language) return;
  await vscode.languages.setTextDocumentLanguage(document, language);
}
