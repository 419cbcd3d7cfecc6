// The language client, as pairls needs it.

import type * as vscode from "vscode";
import { CloseAction, ErrorAction, type InitializeParams, LanguageClient } from "vscode-languageclient/node";
import { type Abilities, PROTOCOL, type ServerVersion } from "@pairls/panel/protocol";

const ABILITIES: Abilities = {
  panel: true,
  edit: true,
  save: true,
  reload: true,
  languages: true,
  closed_files: false,
};

/** Lives as long as one server process. */
export class Client extends LanguageClient {
  constructor(command: string, cwd: string, log: vscode.OutputChannel, onCrash: () => void) {
    super(
      "pairls",
      "pairls",
      { command, args: ["lsp"], options: { cwd } },
      {
        documentSelector: [{ scheme: "file" }],
        outputChannel: log,
        initializationFailedHandler: () => false,
        errorHandler: {
          error: () => ({ action: ErrorAction.Continue, handled: true }),
          closed: () => {
            onCrash();
            return { action: CloseAction.DoNotRestart, handled: true };
          },
        },
      },
    );
  }

  /** What to tell the user, if the server speaks another version of the protocol. */
  mismatch(): string | undefined {
    const experimental = this.initializeResult?.capabilities.experimental as { pairls?: ServerVersion } | undefined;
    const protocol = experimental?.pairls?.protocol ?? 0;
    if (protocol === PROTOCOL) return undefined;
    const older = protocol < PROTOCOL ? "the pairls program" : "this extension";
    return `The server speaks protocol ${protocol}, and this extension ${PROTOCOL}. Update ${older}.`;
  }

  /** Only logs. The library's own notifications do not say what to do, and would double ours. */
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }

  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { pairls: ABILITIES };
  }
}
