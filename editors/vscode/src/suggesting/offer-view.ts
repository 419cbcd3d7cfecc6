// Draws a next edit: the old text struck out, the new text after it, and at the cursor what Tab will do.

import * as vscode from "vscode";
import { isSame } from "../documents";
import { drawable } from "../drawable";
import { Insets } from "../insets";
import { type Offer, isAt } from "./offer";

export class OfferView implements vscode.Disposable {
  private readonly removed = vscode.window.createTextEditorDecorationType({
    textDecoration: "line-through",
    backgroundColor: new vscode.ThemeColor("diffEditor.removedTextBackground"),
  });
  private readonly inserted = vscode.window.createTextEditorDecorationType({
    after: {
      color: new vscode.ThemeColor("editor.foreground"),
      backgroundColor: new vscode.ThemeColor("diffEditor.insertedTextBackground"),
    },
  });
  private readonly hint = vscode.window.createTextEditorDecorationType({
    after: {
      margin: "0 0 0 3ch",
      color: new vscode.ThemeColor("editorInlayHint.foreground"),
      backgroundColor: new vscode.ThemeColor("editorInlayHint.background"),
    },
  });
  private readonly insets = new Insets("nextEdit");

  draw(offer: Offer | undefined): void {
    const editors = vscode.window.visibleTextEditors;
    const targets = editors.filter(({ document }) => offer && isSame(document.uri, offer.uri));
    const isBlock = offer?.text.includes("\n");
    for (const editor of editors) {
      const here = offer && targets.includes(editor) ? [offer] : [];
      editor.setDecorations(
        this.removed,
        here.flatMap(({ range }) => (range.isEmpty ? [] : [range])),
      );
      editor.setDecorations(this.inserted, isBlock ? [] : here.map(({ range, text }) => textAt(range.end, text)));
      editor.setDecorations(this.hint, offer && editor === vscode.window.activeTextEditor ? [hint(offer, editor)] : []);
    }
    const document = targets[0]?.document;
    if (!offer || !document || !isBlock) return this.insets.show([]);
    const { range, text } = offer;
    const before = document.lineAt(range.start).text.slice(0, range.start.character);
    const code = before + text + document.lineAt(range.end).text.slice(range.end.character);
    this.insets.show([{ key: document.uri.toString(), document, line: range.end.line, title: "Next edit", code }]);
  }

  dispose(): void {
    vscode.Disposable.from(this.removed, this.inserted, this.hint, this.insets).dispose();
  }
}

function hint(offer: Offer, editor: vscode.TextEditor): vscode.DecorationOptions {
  const line = offer.range.start.line + 1;
  const place = isSame(editor.document.uri, offer.uri)
    ? `line ${line}`
    : `${vscode.workspace.asRelativePath(offer.uri)}:${line}`;
  const text = isAt(offer, editor) ? "Tab to accept" : `Tab to edit ${place}`;
  return textAt(editor.document.lineAt(editor.selection.active).range.end, ` ${text} `);
}

function textAt(position: vscode.Position, text: string): vscode.DecorationOptions {
  return { range: new vscode.Range(position, position), renderOptions: { after: { contentText: drawable(text) } } };
}
