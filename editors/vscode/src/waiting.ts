import type * as vscode from "vscode";

/** Whether `holds` is true now, or becomes so at some `event` within the time. */
export function until(event: vscode.Event<unknown>, timeoutMs: number, holds: () => boolean): Promise<boolean> {
  if (holds()) return Promise.resolve(true);
  return new Promise((resolve) => {
    const finish = (outcome: boolean): void => {
      clearTimeout(timer);
      listener.dispose();
      resolve(outcome);
    };
    const timer = setTimeout(() => finish(false), timeoutMs);
    const listener = event(() => holds() && finish(true));
  });
}
