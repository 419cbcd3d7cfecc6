// The panel's state, and all that the user can do to it. It draws nothing.

import type { AnswerPrompt, Decision, Hunk, Selection, SendMessage, Sent, SessionId } from "../protocol";
import {
  type ChangedFile,
  type Connection,
  type Host,
  type PanelEvent,
  type Transport,
  messageOf,
  unlessNotFound,
} from "../transport";
import { Chat } from "./chat";
import { type Verdict, resolution } from "./hunks";

export class Panel {
  connection: Connection = { state: "starting" };
  chats: Chat[];
  current: Chat;
  files: ChangedFile[] = [];
  selection: Selection | undefined;
  sendsSelection = true;
  /** Grows whenever the draft should take the keyboard. */
  focusRequests = 0;

  /** Settles once the chats are subscribed to, or cannot be. */
  private connected!: Promise<void>;
  private settle!: () => void;
  private lastReported = "";

  constructor(
    readonly transport: Transport,
    readonly host: Host,
    private readonly redraw: () => void,
  ) {
    const open = host.loadChats();
    this.chats = (open?.ids ?? []).map((id) => new Chat(id));
    this.current = this.chats.find(({ id }) => id === open?.current) ?? new Chat("");
    if (!this.chats.includes(this.current)) this.chats.push(this.current);
    this.holdRequests();
    transport.listen((event) => this.update(() => this.handle(event)));
  }

  /** Every change of state goes through here. */
  update(change?: () => void): void {
    change?.();
    this.reportToHost();
    this.redraw();
  }

  /** Sends a message or a slash command, and tells whether the server took it. */
  send(content: string, extras: Pick<SendMessage, "selection" | "images"> = {}, chat = this.current): Promise<boolean> {
    const dialog = chat.dialog;
    this.update(() => chat.unanswered++);
    return this.attempt(chat, async () => {
      await this.connected;
      const sent = await this.transport.request("session/send", { session: chat.id, content, ...extras });
      if (chat.dialog === dialog) chat.dialog = undefined;
      await this.follow(chat, sent);
    }).finally(() => this.update(() => chat.unanswered--));
  }

  async sendDraft(): Promise<void> {
    const chat = this.current;
    const { draft, images } = chat;
    if (draft.trim() === "") return;
    this.update(() => Object.assign(chat, { draft: "", images: [] }));
    const selection = this.sendsSelection ? this.selection : undefined;
    const encoded = images.map((url) => url.slice(url.indexOf(",") + 1));
    if (await this.send(draft, { selection, images: encoded }, chat)) return;
    this.update(() => Object.assign(chat, { draft: draft + chat.draft, images: [...images, ...chat.images] }));
  }

  cancel(chat = this.current): void {
    void this.attempt(chat, () => this.transport.request("session/cancel", { session: chat.id }));
  }

  resume(chat = this.current): void {
    void this.attempt(chat, async () =>
      this.follow(chat, await this.transport.request("session/resume", { session: chat.id })),
    );
  }

  /** The server refuses if another turn has become the next to undo. */
  undo(turn: number, chat = this.current): void {
    void this.attempt(chat, async () => {
      const { not_restored } = await this.transport.request("checkpoint/undo", { session: chat.id, turn });
      if (not_restored.length > 0) chat.warn(`Not restored: ${not_restored.join("; ")}.`);
    });
  }

  loadEarlier(chat = this.current): Promise<boolean> {
    return this.attempt(chat, async () => {
      const before = chat.transcript.earlier;
      if (before === undefined) return;
      const page = await this.transport.request("transcript/page", { session: chat.id, before });
      if (chat.transcript.earlier === before) chat.transcript.addPage(page);
    });
  }

  answer(answer: AnswerPrompt): void {
    void this.attempt(this.current, () => this.transport.request("prompt/answer", answer).catch(unlessNotFound));
  }

  decide(hunks: Hunk[], verdict: Verdict): void {
    void this.attempt(this.current, () => this.transport.request("review/resolve", resolution(hunks, verdict)));
  }

  /** Shows a stored chat, or else a new one. */
  open(id?: SessionId): Promise<boolean> {
    const from = this.current;
    return this.attempt(from, async () => {
      await this.connected;
      await this.switchTo(id ?? (await this.transport.request("session/create", {})).id, from);
    });
  }

  /** Stops its turn too, whose prompts nobody would see. */
  close(chat: Chat): void {
    const index = this.chats.indexOf(chat);
    const neighbour = this.chats[index + 1] ?? this.chats[index - 1];
    if (index < 0 || !neighbour) return;
    if (chat.transcript.state.is_running) this.cancel(chat);
    this.chats.splice(index, 1);
    if (chat === this.current) this.current = neighbour;
    void this.attempt(neighbour, () =>
      this.transport.request("session/unsubscribe", { session: chat.id }).catch(unlessNotFound),
    );
  }

  private handle(event: PanelEvent): void {
    switch (event.type) {
      case "connection":
        return void this.reconnect(event.connection);
      case "transcript": {
        const chat = this.chats.find(({ id }) => id === event.changed.session);
        const revision = chat?.transcript.state.revision;
        chat?.transcript.apply(event.changed);
        if (chat && chat.transcript.state.revision !== revision) void this.attempt(chat, () => this.refresh(chat));
        return;
      }
      case "changes":
        this.files = event.files;
        return;
      case "selection":
        this.selection = event.selection;
        return;
      case "send":
        return void this.send(event.content, { selection: event.selection });
      case "answer":
        return this.answerShown(event.decision);
      case "focus":
        this.sendsSelection = true;
        this.focusRequests++;
    }
  }

  /** If the prompt is in another chat, that is only shown. */
  private answerShown(decision: Decision): void {
    const prompt = this.current.transcript.state.prompts[0];
    if (!prompt)
      this.current = this.chats.find(({ transcript }) => transcript.state.prompts.length > 0) ?? this.current;
    else if (prompt.kind !== "question" || decision === "deny") this.answer({ id: prompt.id, decision });
  }

  private holdRequests(): void {
    this.connected = new Promise((resolve) => (this.settle = resolve));
  }

  private async reconnect(connection: Connection): Promise<void> {
    if (connection.state === "starting" && this.connection.state !== "starting") this.holdRequests();
    this.connection = connection;
    if (connection.state === "starting") return;
    const settle = this.settle;
    if (connection.state === "ready") {
      await Promise.all(this.chats.map((chat) => this.attempt(chat, () => this.subscribe(chat))));
    }
    settle();
  }

  private async subscribe(chat: Chat): Promise<void> {
    const subscribe = (): Promise<null> =>
      this.transport.request("transcript/subscribe", { session: chat.id, after: chat.transcript.lastNumber });
    if (chat.id === "" || (await subscribe().catch(unlessNotFound)) === undefined) {
      chat.transcript.apply({ session: chat.id, number: 0, page: { items: [] }, updates: [] });
      if (chat.status?.title) chat.warn("This chat has been deleted. What you send now begins a new one.");
      chat.id = (await this.transport.request("session/create", {})).id;
      await subscribe();
    }
    await this.refresh(chat);
  }

  /** One request at a time, since a busy turn would otherwise set off many. */
  private async refresh(chat: Chat): Promise<void> {
    const isAsking = chat.statusRequest !== "none";
    chat.statusRequest = "stale";
    if (isAsking) return;
    try {
      while (chat.statusRequest === "stale") await this.askForStatus(chat);
    } finally {
      chat.statusRequest = "none";
    }
  }

  private async askForStatus(chat: Chat): Promise<void> {
    chat.statusRequest = "asking";
    const session = chat.id;
    const status = await this.transport.request("session/status", { session }).catch(unlessNotFound);
    if (status) this.update(() => (chat.status = status));
    else if (session === chat.id) this.close(chat);
  }

  private async follow(chat: Chat, sent: Sent): Promise<void> {
    // A first message gives the chat its title. A failure here must not pass for one to send it.
    if (sent.type === "accepted") return void this.attempt(chat, () => this.refresh(chat));
    if (sent.switch_to) {
      this.focusRequests++;
      await this.switchTo(sent.switch_to, chat);
    } else this.update(() => chat.show(sent.view));
    // A command can change or delete any chat, and no event tells of a deletion.
    await Promise.all(this.chats.map((open) => this.attempt(open, () => this.refresh(open))));
  }

  private async switchTo(id: SessionId, from: Chat): Promise<void> {
    const open = this.chats.find((chat) => chat.id === id);
    const chat = (this.current = open ?? new Chat(id));
    if (!open) this.chats.push(chat);
    if (from !== chat && from.isUnused) this.close(from);
    this.update();
    if (!open) await this.subscribe(chat);
  }

  /** Shows a failure in the chat, and tells whether there was none. */
  private async attempt(chat: Chat, work: () => Promise<unknown>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      chat.warn(messageOf(error));
      return false;
    } finally {
      this.update();
    }
  }

  private reportToHost(): void {
    const open = { ids: this.chats.map(({ id }) => id), current: this.current.id };
    const activity = {
      isWorking: this.chats.some(({ transcript }) => transcript.state.is_running),
      prompts: this.chats.flatMap(({ transcript }) => transcript.state.prompts).length,
    };
    const reported = JSON.stringify([open, activity]);
    if (reported === this.lastReported) return;
    this.lastReported = reported;
    this.host.saveChats(open);
    this.host.report(activity);
  }
}
