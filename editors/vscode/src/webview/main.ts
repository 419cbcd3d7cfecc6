// Runs the panel in a VS Code webview, where everything goes through the extension.

import { mount } from "@pairls/panel/mount";
import { Failure, type Host, type OpenChats, type PanelEvent, type Transport } from "@pairls/panel/transport";
import type { FromWebview, ToWebview } from "../messages";
import { leaveChordsToEditor } from "./chords";

declare function acquireVsCodeApi(): {
  postMessage(message: FromWebview): void;
  getState(): OpenChats | undefined;
  setState(state: OpenChats): void;
};

const vscode = acquireVsCodeApi();
const pending = new Map<number, { resolve(result: unknown): void; reject(failure: Failure): void }>();
// A reloaded page must not take the replies that were meant for the last one.
let lastId = Date.now();

function receive(message: ToWebview, listener: (event: PanelEvent) => void): void {
  if (message.type === "event") return listener(message.event);
  const request = pending.get(message.id);
  pending.delete(message.id);
  if (message.type === "result") request?.resolve(message.result);
  else request?.reject(new Failure(message.failure.kind, message.failure.message));
}

const transport: Transport = {
  request: (method, params) =>
    new Promise((resolve, reject) => {
      pending.set(++lastId, { resolve, reject });
      vscode.postMessage({ type: "request", id: lastId, method, params });
    }),
  listen(listener) {
    window.addEventListener("message", ({ data }: MessageEvent<ToWebview>) => receive(data, listener));
    vscode.postMessage({ type: "ready" });
  },
};

const host: Host = {
  canOpen: () => true,
  open: (path, asDiff = false) => vscode.postMessage({ type: "open", path, asDiff }),
  showDiff: (session, turn) => vscode.postMessage({ type: "showDiff", session, turn }),
  remedy: (remedy) => vscode.postMessage({ type: "remedy", remedy }),
  report: (activity) => vscode.postMessage({ type: "activity", activity }),
  loadChats: () => vscode.getState(),
  saveChats(chats) {
    vscode.setState(chats);
    vscode.postMessage({ type: "current", session: chats.current });
  },
};

leaveChordsToEditor();
mount(document.getElementById("panel")!, transport, host);
