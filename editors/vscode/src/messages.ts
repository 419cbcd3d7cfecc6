// What the extension and its webview post to each other.

import type { Error as ErrorData, SessionId } from "@pairls/panel/protocol";
import type { Activity, Method, PanelEvent, Params, Remedy } from "@pairls/panel/transport";

export type FromWebview =
  | { type: "ready" }
  | { type: "request"; id: number; method: Method; params: Params<Method> }
  | { type: "open"; path: string; asDiff: boolean }
  | { type: "showDiff"; session: SessionId; turn: number | null }
  | { type: "current"; session: SessionId }
  | { type: "remedy"; remedy: Remedy }
  | { type: "activity"; activity: Activity };

export type ToWebview =
  | { type: "result"; id: number; result: unknown }
  | { type: "failure"; id: number; failure: ErrorData }
  | { type: "event"; event: PanelEvent };
