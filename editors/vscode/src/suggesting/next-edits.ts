// Offers the next edit after the user has made one. Tab goes there, Tab takes it, and Escape turns it down.

import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient";
import { isSame, loadedDocument } from "../documents";
import { fromRange, toPosition } from "../ranges";
import type { Server } from "../server/server";
import { type Offer, isAt } from "./offer";
import { OfferView } from "./offer-view";

/** Half a name is not worth offering elsewhere. */
const TYPING_PAUSE_MS = 250;

interface Reply {
  edits: { text: string; textDocument: lsp.OptionalVersionedTextDocumentIdentifier; range: lsp.Range }[];
}

export class NextEdits implements vscode.Disposable {
  /** With where the cursor was when it came. Whoever goes anywhere else gets Tab back. */
  private shown: { offer: Offer; document: vscode.TextDocument; line: number } | undefined;
  private timer: NodeJS.Timeout | undefined;
  private asking: vscode.CancellationTokenSource | undefined;
  /** While Tab is being carried out, the cursor's moves are ours. */
  private isActing = false;

  private readonly view = new OfferView();
  private readonly registrations = vscode.Disposable.from(
    this.view,
    vscode.workspace.onDidChangeTextDocument((change) => this.followText(change)),
    vscode.window.onDidChangeTextEditorSelection(() => this.followCursor()),
    vscode.window.onDidChangeActiveTextEditor(() => this.followCursor()),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("pairls") && this.clear()),
    vscode.commands.registerCommand("pairls.takeNextEdit", () => this.pressTab()),
    vscode.commands.registerCommand("pairls.dismissNextEdit", () => this.dismiss()),
  );

  constructor(private readonly server: Server) {}

  /** Until the next change. */
  clear(): void {
    clearTimeout(this.timer);
    this.asking?.cancel();
    if (this.shown) this.show(undefined);
  }

  dispose(): void {
    this.clear();
    this.registrations.dispose();
  }

  private followText({ document, contentChanges, reason }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.length === 0 || document.uri.scheme !== "file") return;
    const editor = vscode.window.activeTextEditor;
    const isActive = editor?.document === document;
    if (isActive || (this.shown && isSame(document.uri, this.shown.offer.uri))) this.clear();
    if (!isActive || reason === vscode.TextDocumentChangeReason.Undo) return;
    if (!vscode.workspace.getConfiguration("pairls", document).get("nextEdits")) return;
    this.timer = setTimeout(() => void this.ask(editor), this.isActing ? 0 : TYPING_PAUSE_MS);
  }

  private followCursor(): void {
    if (!this.shown || this.isActing) return;
    const editor = vscode.window.activeTextEditor;
    const { offer, document, line } = this.shown;
    const hasStayed = editor?.document === document && editor.selection.active.line === line;
    if (hasStayed || (editor && isAt(offer, editor))) this.view.draw(offer);
    else this.clear();
  }

  private async ask(editor: vscode.TextEditor): Promise<void> {
    const { document } = editor;
    // On a blank line, Tab is for indenting.
    if (document.lineAt(editor.selection.active).isEmptyOrWhitespace) return;
    const textDocument = { uri: document.uri.toString(), version: document.version };
    const params = { textDocument, position: toPosition(editor.selection.active) };
    this.asking = new vscode.CancellationTokenSource();
    const edit = (await this.server.suggest<Reply>("pairls/edit/next", params, this.asking.token))?.edits[0];
    if (!edit || editor !== vscode.window.activeTextEditor) return;
    const [uri, { version }] = [vscode.Uri.parse(edit.textDocument.uri), edit.textDocument];
    if (version !== null && version !== loadedDocument(uri)?.version) return;
    const offer = { uri, range: fromRange(edit.range), text: edit.text };
    this.show({ offer, document, line: editor.selection.active.line });
  }

  private show(shown: typeof this.shown): void {
    this.shown = shown;
    this.view.draw(shown?.offer);
    void vscode.commands.executeCommand("setContext", "pairls.hasNextEdit", shown !== undefined);
  }

  private async pressTab(): Promise<void> {
    if (this.isActing) return;
    const editor = vscode.window.activeTextEditor;
    // The key's binding hears a moment late that the offer has gone.
    if (!this.shown || !editor) return vscode.commands.executeCommand("tab");
    const { offer } = this.shown;
    this.isActing = true;
    try {
      if (isAt(offer, editor)) await editor.edit((text) => text.replace(offer.range, offer.text));
      else await this.goTo(offer);
    } finally {
      this.isActing = false;
    }
  }

  private async goTo(offer: Offer): Promise<void> {
    const { uri, range } = offer;
    const viewColumn = vscode.window.visibleTextEditors.find(({ document }) => isSame(document.uri, uri))?.viewColumn;
    const isHere = vscode.window.activeTextEditor?.document === loadedDocument(uri);
    const selection = new vscode.Range(range.start, range.start);
    await vscode.window.showTextDocument(uri, { selection, viewColumn: isHere ? undefined : viewColumn });
    this.view.draw(this.shown?.offer);
  }

  private async dismiss(): Promise<void> {
    this.clear();
    await this.server.suggest("pairls/completion/dismiss", {});
  }
}
