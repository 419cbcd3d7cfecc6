// Answers to prompts and verdicts on hunks, each with whatever the user has typed for it.

import type { Decision, Hunk, Prompt } from "../protocol";
import { type Transport, unlessNotFound } from "../transport";
import type { Chat } from "./chat";
import { type Verdict, resolution, withLineEndingsOf } from "./hunks";

/** What has been decided already, by a second click or by another client, is no failure. */
export class Decisions {
  constructor(
    private readonly transport: Transport,
    private readonly chat: Chat,
  ) {}

  /** Without an option, the answer is what was typed. */
  async answer({ id }: Prompt, option?: string): Promise<void> {
    const send = (text: string): Promise<unknown> => this.transport.request("prompt/answer", { id, text });
    await (option === undefined ? this.chat.typing.submit(id, send) : send(option)).catch(unlessNotFound);
  }

  async onPrompt(prompt: Prompt, decision: Decision): Promise<void> {
    const { id } = prompt;
    const send = (reason = ""): Promise<unknown> =>
      this.transport.request("prompt/answer", { id, decision, reason: reason.trim() || undefined });
    if (prompt.kind === "review" && decision !== "deny") await this.applyAmendments(prompt.hunks);
    const takesReason = decision === "deny" && prompt.kind !== "question";
    await (takesReason ? this.chat.typing.submit(id, send) : send()).catch(unlessNotFound);
  }

  /** A yes takes each hunk as it is being amended, and a no takes the reason that is typed in the hunks' prompt. */
  async onHunks(hunks: Hunk[], verdict: Verdict): Promise<void> {
    const left = verdict === "yes" ? await this.applyAmendments(hunks) : hunks;
    if (left.length === 0) return;
    const send = (reason = ""): Promise<unknown> =>
      this.transport.request("review/resolve", resolution(left, verdict, reason.trim() || undefined));
    const prompt = verdict === "no" && this.chat.promptAbout(hunks);
    await (prompt ? this.chat.typing.submit(prompt.id, send) : send()).catch(unlessNotFound);
  }

  /** Gives the hunks that have none. */
  private async applyAmendments(hunks: Hunk[]): Promise<Hunk[]> {
    const { typing } = this.chat;
    const amended = hunks.filter(({ id }) => typing.textOf(id) !== undefined);
    for (const hunk of amended) {
      const send = (typed: string): Promise<unknown> =>
        this.transport.request("review/resolve", {
          scope: { hunks: [hunk.id] },
          action: "amend",
          text: withLineEndingsOf(hunk, typed),
        });
      await typing.submit(hunk.id, send).catch(unlessNotFound);
    }
    return hunks.filter((hunk) => !amended.includes(hunk));
  }
}
