// The panel's requests over HTTP, where subscriptions are a property of the stream.

import type { Method, PanelEvent, Params, Result, Transport } from "@pairls/panel/transport";
import { type Api, Disconnected } from "./api";
import type { EventStream } from "./event-stream";

export class HttpTransport implements Transport {
  private listener: ((event: PanelEvent) => void) | undefined;

  constructor(
    private readonly api: Api,
    private readonly stream: EventStream,
    private readonly onSent: () => void,
  ) {}

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    if (method === "transcript/subscribe") {
      const { session, after = 0 } = params as Params<"transcript/subscribe">;
      // The stream would refuse an unknown chat without saying which, and all the others with it.
      await this.request("session/status", { session });
      this.stream.subscribe(session, after);
      return null;
    }
    if (method === "session/unsubscribe") {
      this.stream.unsubscribe((params as Params<"session/unsubscribe">).session);
      return null;
    }
    try {
      const result = await this.api.call(method, params);
      if (method === "session/send") this.onSent();
      return result;
    } catch (error) {
      if (error instanceof Disconnected) this.stream.drop();
      throw error;
    }
  }

  listen(listener: (event: PanelEvent) => void): void {
    this.listener = listener;
  }

  emit(event: PanelEvent): void {
    this.listener?.(event);
  }
}
