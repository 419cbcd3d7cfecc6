import { messageOf } from "@pairls/panel/transport";
import { Disconnected } from "../server/api";

/** Why something failed that was done outside the chat, which may be out of sight. */
export class Problem {
  text: string | undefined;

  constructor(private readonly redraw: () => void) {}

  show(text: string | undefined): void {
    this.text = text;
    this.redraw();
  }

  /** For what the user asked for. */
  async act(work: () => Promise<unknown>): Promise<void> {
    this.show(undefined);
    await work().catch((error: unknown) => this.show(messageOf(error)));
  }

  /** For what the page does by itself, and does again once a lost connection is back. */
  async attempt(work: () => Promise<unknown>): Promise<void> {
    await work().catch((error: unknown) => error instanceof Disconnected || this.show(messageOf(error)));
  }
}
