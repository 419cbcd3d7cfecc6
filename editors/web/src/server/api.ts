// HTTP requests to the server that gave us the page.

import type { ErrorKind } from "@pairls/panel/protocol";
import { ConnectionLost, Failure, type Method, type Params, type Result } from "@pairls/panel/transport";

export interface Project {
  root: string;
  name: string;
}

/** The server was not reached, or did not take the token. Either way, the connection must be made again. */
export class Disconnected extends ConnectionLost {
  constructor(readonly isTokenRefused: boolean) {
    super("failed", isTokenRefused ? "The server refused the token." : "The server cannot be reached.");
  }
}

/** A request that is told to wait longer than this fails, so that the user learns why nothing happens. */
const MAX_RETRY_SECONDS = 5;
const RETRIES = 3;

export class Api {
  constructor(public token: string) {}

  async project(signal: AbortSignal): Promise<Project> {
    return (await (await this.fetch("/project", { signal })).json()) as Project;
  }

  async call<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    const response = await this.fetch(`/rpc/${method}`, { method: "POST", body: JSON.stringify(params) });
    return (await response.json()) as Result<M>;
  }

  /** `after` has the last number seen in each chat. */
  transcripts(after: Map<string, number>, signal: AbortSignal): Promise<Response> {
    const cursors = [...after].map(([chat, number]) => `${encodeURIComponent(chat)}:${number}`);
    return this.fetch(`/transcripts?after=${cursors.join(",")}`, { signal });
  }

  private async fetch(path: string, init: RequestInit, retries = RETRIES): Promise<Response> {
    // No other token fits in a header, and `fetch` would fail as if the server were away.
    if (!/^[ -~]+$/.test(this.token)) throw new Disconnected(true);
    const headers = { Authorization: `Bearer ${this.token}`, "Content-Type": "application/json" };
    // Under the page's own policy, some browsers send `Origin: null`, which the server refuses.
    const response = await fetch(path, { ...init, headers, referrerPolicy: "same-origin" }).catch(() => undefined);
    if (!response || response.status === 401) throw new Disconnected(response !== undefined);
    if (response.ok) return response;

    const seconds = Number(response.headers.get("Retry-After") ?? NaN);
    if (response.status !== 429 || retries === 0 || !(seconds <= MAX_RETRY_SECONDS)) throw await failureOf(response);
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    return this.fetch(path, init, retries - 1);
  }
}

async function failureOf(response: Response): Promise<Failure> {
  // A proxy's errors are not JSON.
  const { kind, error } = (await response.json().catch(() => ({}))) as { kind?: ErrorKind; error?: string };
  return new Failure(kind ?? "failed", error ?? `The server answered with status ${response.status}.`);
}
