// Shows code that is not in the buffer between its lines. Of all that an extension can draw, only a comment thread
// moves lines apart.

import * as vscode from "vscode";

export interface Inset {
  /** The same for as long as it stands for the same thing. */
  key: string;
  document: vscode.TextDocument;
  /** The line that it goes below, from 0. */
  line: number;
  title: string;
  code: string;
}

export class Insets implements vscode.Disposable {
  private readonly controller: vscode.CommentController;
  private readonly shown = new Map<string, { thread: vscode.CommentThread; code?: string }>();

  constructor(id: string) {
    this.controller = vscode.comments.createCommentController(`pairls.${id}`, "pairls");
  }

  /** In place of those shown before. */
  show(insets: Inset[]): void {
    for (const [key, { thread }] of this.shown) {
      if (insets.some((inset) => inset.key === key)) continue;
      thread.dispose();
      this.shown.delete(key);
    }
    insets.forEach((inset) => this.draw(inset));
  }

  dispose(): void {
    this.controller.dispose();
  }

  private draw({ key, document, line, title, code }: Inset): void {
    const range = new vscode.Range(line, 0, line, 0);
    const shown = this.shown.get(key) ?? { thread: this.create(document.uri, range) };
    this.shown.set(key, shown);
    shown.thread.range = range;
    if (shown.thread.label !== title) shown.thread.label = title;
    if (shown.code === code) return;
    shown.code = code;
    const body = new vscode.MarkdownString().appendCodeblock(code, document.languageId);
    shown.thread.comments = [{ author: { name: "" }, mode: vscode.CommentMode.Preview, body }];
  }

  private create(uri: vscode.Uri, range: vscode.Range): vscode.CommentThread {
    const thread = this.controller.createCommentThread(uri, range, []);
    thread.canReply = false;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    return thread;
  }
}
