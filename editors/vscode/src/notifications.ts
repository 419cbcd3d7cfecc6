// Notifications whose text cannot act, and whose buttons do.

import * as vscode from "vscode";

const REMEDIES = {
  Restart: ["pairls.restart"],
  "Open Settings": ["workbench.action.openSettings", "pairls.path"],
  "Show Log": ["pairls.showLog"],
} as const;

export async function notify(
  level: "warning" | "error",
  message: string,
  ...remedies: (keyof typeof REMEDIES)[]
): Promise<void> {
  // VS Code makes links of Markdown here, commands included, and a message may quote the model or the project.
  const text = message.replaceAll("](", "] (");
  const choice = await (level === "error"
    ? vscode.window.showErrorMessage(text, ...remedies)
    : vscode.window.showWarningMessage(text, ...remedies));
  if (!choice) return;
  const [command, ...parameters] = REMEDIES[choice];
  await vscode.commands.executeCommand(command, ...parameters);
}
