// The panel's requests over HTTP, where subscriptions are a property of the stream.

import type { Method, Notice, Params, Result, Transport } from "@pairls/panel/transport";
import { type Api, Disconnected } from "./api";
import type { Link } from "./link";

export class HttpTransport implements Transport {
  private hear: ((notice: Notice) => void) | undefined;

  constructor(
    private readonly api: Api,
    private readonly link: Link,
    private readonly onSent: () => void,
  ) {}

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    if (method === "transcript/subscribe") {
      const { session, after = 0 } = params as Params<"transcript/subscribe">;
      // The stream would refuse an unknown chat without saying which, and all the others with it.
      await this.request("session/status", { session });
      this.link.subscribe(session, after);
      return null;
    }
    if (method === "session/unsubscribe") {
      this.link.unsubscribe((params as Params<"session/unsubscribe">).session);
      return null;
    }
    try {
      const result = await this.api.call(method, params);
      if (method === "session/send") this.onSent();
      return result;
    } catch (error) {
      if (error instanceof Disconnected) this.link.drop();
      throw error;
    }
  }

  listen(hear: (notice: Notice) => void): void {
    this.hear = hear;
  }

  tell(notice: Notice): void {
    this.hear?.(notice);
  }
}
