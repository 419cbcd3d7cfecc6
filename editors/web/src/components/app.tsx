// The page as a whole: the list of chats, the current one, and the review.

import type { JSX } from "preact";
import { ChatPane } from "@pairls/panel/components/chat-pane";
import { Button, Icon } from "@pairls/panel/components/controls";
import type { Page } from "../model/page";
import { Bar } from "./bar";
import { ChatList } from "./chat-list";
import { useMedia } from "./hooks";
import { Review } from "./review";
import { TokenForm } from "./token-form";
import { WholeChange } from "./whole-change";

export function App({ page }: { page: Page }): JSX.Element {
  const hasRoomForTwo = useMedia("(min-width: 860px)");
  const hasRoomForThree = useMedia("(min-width: 1240px)");
  if (page.access === "no-token" || page.access === "wrong-token") return <TokenForm page={page} />;

  const isListDocked = page.side ? hasRoomForThree : hasRoomForTwo;
  const isDrawerOpen = page.isDrawerOpen && !isListDocked;
  const isChatCovered = page.side !== undefined && !hasRoomForTwo;
  const closeDrawer = (): void => page.update(() => (page.isDrawerOpen = false));
  const placement = { page, isCovering: isChatCovered, isInert: isDrawerOpen };
  return (
    <>
      <Alerts page={page} isChatCovered={isChatCovered} />
      <div class="panes">
        {isDrawerOpen && <div class="shade" onClick={closeDrawer} />}
        {(isListDocked || isDrawerOpen) && (
          <ChatList key={isDrawerOpen} page={page} onClose={isDrawerOpen ? closeDrawer : undefined} />
        )}
        <div class="chat" inert={isDrawerOpen || isChatCovered}>
          <Bar page={page} hasMenu={!isListDocked} />
          <ChatPane panel={page.panel} />
        </div>
        {page.side?.kind === "review" && <Review {...placement} />}
        {page.side?.kind === "whole change" && <WholeChange {...placement} turn={page.side.turn} />}
      </div>
    </>
  );
}

function Alerts({ page, isChatCovered }: { page: Page; isChatCovered: boolean }): JSX.Element {
  // A permission expires, so it must not wait unseen.
  const isAskedUnseen =
    isChatCovered &&
    page.panel.current.transcript.state.prompts.some(({ kind }) => kind !== "review" || page.side?.kind !== "review");
  const dismiss = (): void => page.problem.show(undefined);
  return (
    <>
      {page.access === "reconnecting" && (
        <div class="alert" role="alert">
          <Icon name="loading" />
          <span>Reconnecting… {page.refusal}</span>
          <Button label="Try now" onPress={() => page.retry()} />
        </div>
      )}
      {isAskedUnseen && (
        <div class="alert" role="alert">
          <Icon name="bell-dot" />
          <span>pairls is asking.</span>
          <Button label="Show" onPress={() => page.showSide(undefined)} />
        </div>
      )}
      {page.problem.text && (
        <div class="alert" role="alert">
          <Icon name="warning" />
          <span>{page.problem.text}</span>
          <Button look="icon" icon="close" label="Dismiss" onPress={dismiss} />
        </div>
      )}
    </>
  );
}
