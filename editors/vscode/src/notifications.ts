// Notifications whose text cannot act, and whose buttons do.

import * as vscode from "vscode";

const REMEDIES = {
  Restart: ["pairls.restart"],
  "Open Settings": ["workbench.action.openSettings", "pairls.path"],
  "Show Log": ["pairls.showLog"],
} as const;

/** For what is not worth a notification. */
export function remark(text: string): void {
  vscode.window.setStatusBarMessage(text, 4000);
}

export async function notify(
  level: "warning" | "error",
  message: string,
  ...remedies: (keyof typeof REMEDIES)[]
): Promise<void> {
  const text = withoutLinks(message);
  const choice = await (level === "error"
    ? vscode.window.showErrorMessage(text, ...remedies)
    : vscode.window.showWarningMessage(text, ...remedies));
  if (!choice) return;
  const [command, ...parameters] = REMEDIES[choice];
  await vscode.commands.executeCommand(command, ...parameters);
}

/** Tells of a failure, and whether the user wants another try. */
export async function offerRetry(message: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(withoutLinks(message), "Try Again")) !== undefined;
}

/** VS Code makes links of Markdown here, commands included, and a message may quote the model or the project. */
function withoutLinks(message: string): string {
  return message.replaceAll("](", "] (");
}
