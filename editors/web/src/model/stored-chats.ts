// The project's chats, open here or not.

import type { Chat } from "@pairls/panel/model/chat";
import type { Panel } from "@pairls/panel/model/panel";
import type { ExportFormat, SessionId, SessionInfo } from "@pairls/panel/protocol";
import { unlessNotFound } from "@pairls/panel/transport";
import type { Problem } from "./problem";
import { coalesce } from "./coalesce";
import { download } from "./download";

export class StoredChats {
  all: SessionInfo[] = [];
  readonly refresh = coalesce(() => this.problem.attempt(() => this.load()));
  /** The stream and the reply may both tell of one deletion. */
  private readonly deleted = new Set<SessionId>();

  constructor(
    private readonly panel: Panel,
    private readonly problem: Problem,
    private readonly onListed: () => void,
  ) {}

  rename(session: SessionId, title: string): void {
    void this.problem.act(() => this.panel.transport.request("session/rename", { session, title })).then(this.refresh);
  }

  delete(session: SessionId): void {
    void this.problem.act(async () => {
      await this.panel.transport.request("session/delete", { session });
      await this.closeDeleted(session);
    });
  }

  export({ id: session, title }: Chat, format: ExportFormat): void {
    const name =
      title
        .match(/[\p{L}\p{N}]+/gu)
        ?.slice(0, 8)
        .join("-") ?? "chat";
    void this.problem.act(async () => {
      const text = await this.panel.transport.request("session/export", { session, format, include_cost: true });
      download(`${name}.${format === "json" ? "json" : "md"}`, text);
    });
  }

  /** The stream does not say whose events have ended, nor whether that chat was deleted. */
  explainEnd(message: string): void {
    const ids = this.panel.chats.map(({ id }) => id);
    const statusOf = (session: SessionId): Promise<unknown> =>
      this.panel.transport.request("session/status", { session }).catch(unlessNotFound);
    void this.problem.attempt(async () => {
      const statuses = await Promise.all(ids.map(statusOf));
      const gone = ids.filter((_, index) => statuses[index] === undefined);
      if (gone.length === 0) this.problem.show(message);
      for (const id of gone) await this.closeDeleted(id);
    });
  }

  private async load(): Promise<void> {
    const all = await this.panel.transport.request("session/list", {});
    this.panel.update(() => (this.all = all));
    this.onListed();
  }

  private async closeDeleted(session: SessionId): Promise<void> {
    if (this.deleted.has(session)) return;
    this.deleted.add(session);
    const { panel } = this;
    // At once, since a stream that names a deleted chat is refused.
    await panel.transport.request("session/unsubscribe", { session });
    if (panel.current.id === session) await panel.open();
    const chat = panel.chats.find(({ id }) => id === session);
    if (chat) panel.update(() => panel.close(chat));
    this.refresh();
  }
}
