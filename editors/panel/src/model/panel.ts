// The panel's state, and all that the user can do to it. It draws nothing.

import type { Decision, Selection, SendMessage, Sent, SessionId } from "../protocol";
import {
  type ChangedFile,
  type Connection,
  ConnectionLost,
  type Host,
  type PanelEvent,
  type Transport,
  messageOf,
  unlessNotFound,
} from "../transport";
import { Chat } from "./chat";
import { Decisions } from "./decisions";
import { type Outgoing, type StoredTyping, isCommand } from "./typing";

/** Each try follows a new connection, so more would mean that this very message breaks it. */
const SEND_TRIES = 3;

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
  private areFilesKnown = false;
  private lastSaved = "";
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
    this.restore(open?.typing ?? {});
    this.holdRequests();
    transport.listen((event) => this.update(() => this.handle(event)));
  }

  /** Every change of state goes through here. */
  update(change?: () => void): void {
    change?.();
    this.rescueFields();
    this.reportToHost();
    this.redraw();
  }

  /** Opens each chat that has typing. It must come before the first connection. */
  restore(typing: Record<SessionId, StoredTyping>): void {
    for (const [id, stored] of Object.entries(typing)) (this.find(id) ?? this.add(id)).typing.restore(stored);
  }

  /** Sends a slash command that the user chose rather than typed, and tells whether the server took it. */
  send(content: string, chat = this.current): Promise<boolean> {
    return this.attempt(chat, async () => this.follow(chat, await this.post(chat, { content })));
  }

  sendDraft(): void {
    const { typing } = this.current;
    const { draft: text, images } = typing;
    if (text.trim() === "") return;
    Object.assign(typing, { draft: "", images: [] });
    void this.sendTyped({ text, images, selection: this.sendsSelection ? this.selection : undefined });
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

  decide(decide: (decisions: Decisions) => Promise<void>, chat = this.current): void {
    void this.attempt(chat, () => decide(new Decisions(this.transport, chat)));
  }

  /** Shows a stored chat, or else a new one. */
  open(id?: SessionId): Promise<boolean> {
    const from = this.current;
    return this.attempt(from, async () => {
      await this.connected;
      await this.switchTo(id ?? (await this.transport.request("session/create", {})).id, from);
    });
  }

  /** Starts a chat in a copy of the project. If nothing was said in this one, its draft comes along. */
  openCopy(): Promise<boolean> {
    const from = this.current;
    return this.attempt(from, async () => {
      const { id } = await this.showingWork(from, async () => {
        await this.connected;
        return this.transport.request("copy/create", {});
      });
      await this.switchTo(id, from);
      if (from.isSilent && !from.status?.copy) this.close(from);
      this.focusRequests++;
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
    this.current.inherit(chat);
    void this.attempt(neighbour, () =>
      this.transport.request("session/unsubscribe", { session: chat.id }).catch(unlessNotFound),
    );
  }

  private find(id: SessionId): Chat | undefined {
    return this.chats.find((chat) => chat.id === id);
  }

  private add(id: SessionId): Chat {
    const chat = new Chat(id);
    this.chats.push(chat);
    return chat;
  }

  /** A message that fails goes back to the draft. A command does not, since it would go with the next message. */
  private async sendTyped(message: Outgoing, chat = this.current): Promise<void> {
    const { text, selection } = message;
    const images = message.images.map((url) => url.slice(url.indexOf(",") + 1));
    chat.typing.outbox.push(message);
    const sent = await this.post(chat, { content: text, selection, images }).catch((error: unknown) => {
      const shown = this.chats.includes(chat) ? chat : this.current;
      if (isCommand(text)) shown.typing.setAside(text, messageOf(error));
      else shown.warn(messageOf(error));
      shown.typing.returnToDraft(isCommand(text) ? "" : text, message.images);
    });
    chat.typing.outbox = chat.typing.outbox.filter((other) => other !== message);
    if (sent && isCommand(text)) chat.typing.forgetTriesOf(text);
    await this.attempt(chat, async () => sent && this.follow(chat, sent));
  }

  private async post(chat: Chat, message: Omit<SendMessage, "session">): Promise<Sent> {
    const { dialog } = chat;
    // Messages that waited together must not overtake each other.
    const earlier = this.connection.state === "ready" ? undefined : chat.lastSend;
    const sending = this.showingWork(chat, async () => {
      await earlier;
      return this.deliver(chat, { ...message, key: crypto.getRandomValues(new Uint32Array(4)).join("-") });
    });
    chat.lastSend = sending.catch(() => undefined);
    const sent = await sending;
    if (chat.dialog === dialog) chat.dialog = undefined;
    return sent;
  }

  /** The key makes it safe to send again when the answer was lost. */
  private async deliver(chat: Chat, message: Omit<SendMessage, "session">): Promise<Sent> {
    for (let tries = 1; ; tries++) {
      await this.connected;
      try {
        return await this.transport.request("session/send", { session: chat.id, ...message });
      } catch (error) {
        if (!(error instanceof ConnectionLost) || tries === SEND_TRIES) throw error;
        this.update(() => void this.reconnect({ state: "starting" }));
      }
    }
  }

  private showingWork<Result>(chat: Chat, work: () => Promise<Result>): Promise<Result> {
    this.update(() => chat.unanswered++);
    return work().finally(() => chat.unanswered--);
  }

  private handle(event: PanelEvent): void {
    switch (event.type) {
      case "connection":
        return void this.reconnect(event.connection);
      case "transcript": {
        const chat = this.find(event.changed.session);
        const revision = chat?.transcript.state.revision;
        chat?.transcript.apply(event.changed);
        if (chat && chat.transcript.state.revision !== revision) void this.attempt(chat, () => this.refresh(chat));
        return;
      }
      case "changes":
        // Nothing can be decided here about a hunk that a model is still writing.
        this.files = event.files
          .map((file) => ({ ...file, hunks: file.hunks.filter((hunk) => !hunk.is_streaming) }))
          .filter(({ hunks }) => hunks.length > 0);
        this.areFilesKnown = true;
        return;
      case "selection":
        this.selection = event.selection;
        return;
      case "send":
        if (isCommand(event.content) && !event.selection) return void this.send(event.content);
        return void this.sendTyped({ text: event.content, images: [], selection: event.selection });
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
    else if (prompt.kind !== "question" || decision === "deny")
      this.decide((decisions) => decisions.onPrompt(prompt, decision));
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
      await this.openRivals();
    } else this.update(() => chat.show(sent.view));
    // A command can change or delete any chat, and no event tells of a deletion.
    await Promise.all(this.chats.map((open) => this.attempt(open, () => this.refresh(open))));
  }

  private async switchTo(id: SessionId, from: Chat): Promise<void> {
    const open = this.find(id);
    const chat = (this.current = open ?? this.add(id));
    if (from !== chat && from.isUnused) this.close(from);
    this.update();
    if (!open) await this.subscribe(chat);
  }

  /** Otherwise nobody would see their prompts. */
  private async openRivals(): Promise<void> {
    const unopened = this.current.status?.copy?.rivals.filter(({ session }) => !this.find(session)) ?? [];
    await Promise.all(unopened.map(({ session }) => this.subscribe(this.add(session))));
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

  private rescueFields(): void {
    const hasHunk = (id: string): boolean => this.files.some(({ hunks }) => hunks.some((hunk) => hunk.id === id));
    for (const { typing, transcript } of this.chats) {
      typing.rescueFields((owner, { kind }) =>
        kind === "amendment"
          ? this.areFilesKnown && !hasHunk(owner)
          : transcript.isLoaded && !transcript.state.prompts.some(({ id }) => id === owner),
      );
    }
  }

  private reportToHost(): void {
    const typing: Record<SessionId, StoredTyping> = {};
    for (const chat of this.chats) {
      const stored = chat.storedTyping();
      if (stored) typing[chat.id] = stored;
    }
    const open = { ids: this.chats.map(({ id }) => id), current: this.current.id, typing };
    const activity = {
      isWorking: this.chats.some(({ transcript }) => transcript.state.is_running),
      prompts: this.chats.flatMap(({ transcript }) => transcript.state.prompts).length,
    };
    const [saved, reported] = [JSON.stringify(open), JSON.stringify(activity)];
    if (saved !== this.lastSaved) this.host.saveChats(open);
    if (reported !== this.lastReported) this.host.report(activity);
    [this.lastSaved, this.lastReported] = [saved, reported];
  }
}
