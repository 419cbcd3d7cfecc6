// The status bar's item, which tells what the agent is doing while the panel is out of sight.

import * as vscode from "vscode";
import type { ChatView } from "./chat-view";
import type { Changes } from "./review/changes";
import type { Server } from "./server/server";

interface Look {
  text: string;
  tooltip: string;
  command?: string;
  alarm?: "warning" | "error";
}

export function registerStatus(server: Server, chat: ChatView, changes: Changes): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right, 100);
  item.name = "pairls";
  const draw = (): void => {
    const { text, tooltip, command = "pairls.ask", alarm } = lookOf(server, chat, changes);
    const backgroundColor = alarm && new vscode.ThemeColor(`statusBarItem.${alarm}Background`);
    Object.assign(item, { text, tooltip, command, backgroundColor });
  };
  draw();
  item.show();
  return vscode.Disposable.from(item, server.onConnection(draw), chat.onActivity(draw), changes.onChange(draw));
}

function lookOf({ connection }: Server, { activity }: ChatView, changes: Changes): Look {
  if (connection.state === "failed") {
    return { text: "$(error) pairls", tooltip: connection.problem, alarm: "error" };
  }
  if (connection.state === "starting") return { text: "$(loading~spin) pairls", tooltip: "Starting" };
  if (activity.prompts > 0) return { text: "$(bell-dot) pairls is asking", tooltip: "Show the chat", alarm: "warning" };
  if (activity.isWorking) return { text: "$(loading~spin) pairls is working", tooltip: "Show the chat" };
  const count = changes.files().flatMap(({ hunks }) => hunks.filter((hunk) => !hunk.is_streaming)).length;
  if (count > 0) {
    return { text: `$(diff) pairls: ${count} to review`, tooltip: "Go to the next change", command: "pairls.nextHunk" };
  }
  return { text: "$(comment-discussion) pairls", tooltip: "Show the chat" };
}
