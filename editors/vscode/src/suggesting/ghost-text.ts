// Ghost text. The language client's own provider sends VS Code's numbers for the trigger, where LSP has others.

import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient";
import { fromRange, toPosition, toRange } from "../ranges";
import type { Server } from "../server/server";

const INVOKED = 1;
const AUTOMATIC = 2;

interface Reply {
  items: { insertText: string; range?: lsp.Range }[];
}

/** `onShow` is called whenever some is about to show. */
export function registerGhostText(server: Server, onShow: () => void): vscode.Disposable {
  return vscode.languages.registerInlineCompletionItemProvider(
    { scheme: "file" },
    {
      async provideInlineCompletionItems(document, position, { triggerKind, selectedCompletionInfo: menu }, token) {
        const params = {
          textDocument: { uri: document.uri.toString() },
          position: toPosition(position),
          context: {
            triggerKind: triggerKind === vscode.InlineCompletionTriggerKind.Invoke ? INVOKED : AUTOMATIC,
            selectedCompletionInfo: menu && { range: toRange(menu.range), text: menu.text },
          },
        };
        const items = (await server.suggest<Reply>("textDocument/inlineCompletion", params, token))?.items ?? [];
        if (items.length > 0) onShow();
        // With no range, VS Code would take the text to stand for the whole word before the cursor.
        const here = new vscode.Range(position, position);
        return items.map(
          ({ insertText, range }) => new vscode.InlineCompletionItem(insertText, range ? fromRange(range) : here),
        );
      },
    },
  );
}
