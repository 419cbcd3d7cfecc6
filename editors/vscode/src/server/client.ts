// The language client, as pairls needs it.

import type * as vscode from "vscode";
import { CloseAction, ErrorAction, type InitializeParams, LanguageClient } from "vscode-languageclient/node";
import { type Abilities, PROTOCOL, type ServerVersion } from "@pairls/panel/protocol";
import type { Borrowed } from "../lending/borrowed";

const ABILITIES: Abilities = {
  panel: true,
  edit: true,
  save: true,
  reload: true,
  languages: true,
  closed_files: true,
};

/** Lives as long as one server process. */
export class Client extends LanguageClient {
  /** The version at which a borrowed document was announced. The change that led to it is in that text already. */
  private readonly announced = new WeakMap<vscode.TextDocument, number>();

  constructor(command: string, cwd: string, log: vscode.OutputChannel, borrowed: Borrowed, onCrash: () => void) {
    const unlessBorrowed = async (
      document: vscode.TextDocument,
      send: (document: vscode.TextDocument) => Promise<void>,
    ): Promise<void> => (borrowed.has(document) ? undefined : send(document));
    super(
      "pairls",
      "pairls",
      { command, args: ["lsp"], options: { cwd } },
      {
        documentSelector: [{ scheme: "file" }],
        outputChannel: log,
        middleware: {
          didOpen: unlessBorrowed,
          didSave: unlessBorrowed,
          didClose: unlessBorrowed,
          didChange: async (change, send) => {
            const { document } = change;
            if (!borrowed.has(document) && this.announced.get(document) !== document.version) await send(change);
          },
        },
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

  /** Tells the server of a document that has been kept from it. */
  async announce(document: vscode.TextDocument): Promise<void> {
    this.announced.set(document, document.version);
    await this.getFeature("textDocument/didOpen").getProvider(document)?.send(document);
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
