// The line above the chat.

import type { JSX } from "preact";
import { Button, Icon } from "@pairls/panel/components/controls";
import type { Page } from "../model/page";
import { countAskingUnopened, stateOf } from "../model/rows";
import { ChatMenu } from "./chat-menu";
import { StateMark } from "./state-mark";

export function Bar({ page, hasMenu }: { page: Page; hasMenu: boolean }): JSX.Element {
  const { current, chats, files } = page.panel;
  const isAskedElsewhere =
    countAskingUnopened(page) > 0 || chats.some((chat) => chat !== current && stateOf({ chat }) === "asking");
  const hunks = files.reduce((sum, file) => sum + file.hunks.length, 0);
  const isReviewing = page.side?.kind === "review";
  const toggleReview = (): void => page.showSide(isReviewing ? undefined : { kind: "review" });
  return (
    <header class="bar">
      {hasMenu && (
        <span class={isAskedElsewhere ? "menu has-news" : "menu"}>
          <Button
            look="icon"
            icon="menu"
            label={isAskedElsewhere ? "Chats: one is asking" : "Chats"}
            onPress={() => page.openDrawer()}
          />
        </span>
      )}
      <h1>{current.title}</h1>
      <StateMark state={stateOf({ chat: current })} />
      {hunks > 0 && !current.status?.copy && (
        <button class="secondary" aria-label="Review" aria-expanded={isReviewing} onClick={toggleReview}>
          <Icon name="diff" />
          <span>Review</span>
          <span class="count">{hunks}</span>
        </button>
      )}
      {!current.isSilent && <ChatMenu page={page} />}
      {hasMenu && <Button look="icon" icon="add" label="New chat" onPress={() => void page.showChat()} />}
    </header>
  );
}
