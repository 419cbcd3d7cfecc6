// What the user is looking at when they send a message.

import * as vscode from "vscode";
import type { SendMessage } from "@pairls/panel/protocol";
import { selectionOf } from "./selection";

const TERMINAL_CHARACTERS = 50_000;

export class Screen implements vscode.Disposable {
  /** An extension cannot read a terminal, and can only listen to each command that is run in one. */
  private readonly printed = new WeakMap<vscode.Terminal, string>();
  private readonly listener = vscode.window.onDidStartTerminalShellExecution((event) => void this.listen(event));

  /** Whoever has left the selection out wants the other files left out too. */
  addTo(message: SendMessage): SendMessage {
    const editors = vscode.window.visibleTextEditors.filter(({ document }) => document.uri.scheme === "file");
    const visible = editors.flatMap(({ document, visibleRanges }) =>
      visibleRanges.length > 0
        ? [
            selectionOf(
              document.uri,
              visibleRanges.reduce((all, next) => all.union(next)),
            ),
          ]
        : [],
    );
    const active = message.content.includes("@terminal") ? vscode.window.activeTerminal : undefined;
    const terminal = active && this.printed.get(active);
    return { ...message, screen: { visible: message.selection ? visible : [], terminal } };
  }

  dispose(): void {
    this.listener.dispose();
  }

  private async listen({ terminal, execution }: vscode.TerminalShellExecutionStartEvent): Promise<void> {
    const add = (text: string): unknown =>
      this.printed.set(terminal, ((this.printed.get(terminal) ?? "") + text).slice(-TERMINAL_CHARACTERS));
    add(`\n$ ${execution.commandLine.value}\n`);
    let isHeard = false;
    for await (const text of execution.read()) {
      isHeard = true;
      add(text);
    }
    // Even a silent command prints the shell's own marks. One that ends at once can be over before anyone listens.
    if (!isHeard) add("[VS Code did not pass on this command's output]\n");
  }
}
