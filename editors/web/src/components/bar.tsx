// The line above the chat.

import type { JSX } from "preact";
import { Button, Icon } from "@pairls/panel/components/controls";
import type { Page } from "../model/page";
import { stateOf } from "../model/rows";
import { StateMark } from "./state-mark";

export function Bar({ page, hasMenu }: { page: Page; hasMenu: boolean }): JSX.Element {
  const { current, chats, files } = page.panel;
  const isAskedElsewhere = chats.some((chat) => chat !== current && stateOf({ chat }) === "asking");
  const hunks = files.reduce((sum, file) => sum + file.hunks.length, 0);
  const openDrawer = (): void => {
    page.update(() => (page.isDrawerOpen = true));
    page.storedChats.refresh();
  };
  const toggleReview = (): void => page.update(() => (page.review = page.review ? undefined : {}));
  return (
    <header class="bar">
      {hasMenu && (
        <span class={isAskedElsewhere ? "menu has-news" : "menu"}>
          <Button
            look="icon"
            icon="menu"
            label={isAskedElsewhere ? "Chats: one is asking" : "Chats"}
            onPress={openDrawer}
          />
        </span>
      )}
      <h1>{current.title}</h1>
      <StateMark state={stateOf({ chat: current })} />
      {hunks > 0 && (
        <button class="secondary" aria-label="Review" aria-expanded={!!page.review} onClick={toggleReview}>
          <Icon name="diff" />
          <span>Review</span>
          <span class="count">{hunks}</span>
        </button>
      )}
      {hasMenu && <Button look="icon" icon="add" label="New chat" onPress={() => void page.showChat()} />}
    </header>
  );
}
