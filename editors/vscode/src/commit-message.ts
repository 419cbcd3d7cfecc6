// Writes a commit message into Source Control's box.

import * as vscode from "vscode";
import { messageOf } from "@pairls/panel/transport";
import { isSame } from "./documents";
import { notify } from "./notifications";
import type { Server } from "./server/server";

/** As much of the built-in Git extension's API as is used here. */
interface Git {
  getAPI(version: 1): { repositories: Repository[] };
}
interface Repository {
  rootUri: vscode.Uri;
  inputBox: { value: string };
}

export function registerCommitMessage(server: Server): vscode.Disposable {
  /** The last message for each repository's folder. */
  const written = new Map<string, string>();

  return vscode.commands.registerCommand("pairls.writeCommitMessage", async (clicked?: vscode.SourceControl) => {
    try {
      const repository = await chooseRepository(clicked?.rootUri);
      if (!repository) return;
      const folder = repository.rootUri.fsPath;
      if (!clicked) await vscode.commands.executeCommand("workbench.view.scm");
      const message = await vscode.window.withProgress({ location: vscode.ProgressLocation.SourceControl }, () =>
        server.request("commit/message", { folder }),
      );
      repository.inputBox.value = withMessage(repository.inputBox.value, message, written.get(folder));
      written.set(folder, message);
    } catch (error) {
      void notify("warning", `pairls could not write a commit message: ${messageOf(error)}`);
    }
  });
}

/** Only an earlier message that is still untouched gives way. What the user has typed stays, above the new one. */
function withMessage(present: string, message: string, earlier: string | undefined): string {
  if (earlier && present.includes(earlier)) return present.replace(earlier, () => message);
  return present.trim() === "" ? message : `${present.trimEnd()}\n\n${message}`;
}

/** Undefined if the user was asked, and chose none. */
async function chooseRepository(root: vscode.Uri | undefined): Promise<Repository | undefined> {
  const git = await vscode.extensions.getExtension<Git>("vscode.git")?.activate();
  const repositories = (git?.getAPI(1).repositories ?? []).filter(({ rootUri }) => !root || isSame(rootUri, root));
  if (repositories.length === 0) throw new Error("no git repository is open.");
  if (repositories.length === 1) return repositories[0];
  const choices = repositories.map((repository) => ({ label: repository.rootUri.fsPath, repository }));
  return (await vscode.window.showQuickPick(choices, { title: "Write a commit message for" }))?.repository;
}
