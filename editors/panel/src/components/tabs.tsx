import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Panel } from "../model/panel";
import { Button, Icon } from "./controls";
import { COPY_ICON } from "./copy-bar";

export function Tabs({ panel }: { panel: Panel }): JSX.Element {
  const strip = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const reveal = (): void =>
      strip.current
        ?.querySelector(".tab:has([aria-selected=true])")
        ?.scrollIntoView({ block: "nearest", inline: "nearest" });
    // It calls at once, too.
    const observer = new ResizeObserver(reveal);
    if (strip.current) observer.observe(strip.current);
    return () => observer.disconnect();
  }, [panel.current, panel.chats.length]);
  // The strip has no scroll bar, and most mice have only one wheel.
  const scroll = ({ deltaY }: WheelEvent): void => strip.current?.scrollBy({ left: deltaY });
  return (
    <nav ref={strip} onWheel={scroll} role="tablist" aria-label="Chats">
      {panel.chats.map((chat) => {
        const { prompts, is_running: isRunning } = chat.transcript.state;
        const icon = prompts.length > 0 ? "bell-dot" : isRunning && "loading";
        const copy = chat.status?.copy;
        const tooltip = copy ? `${chat.title} (in a copy)` : chat.title;
        const choose = (): void => panel.update(() => (panel.current = chat));
        return (
          <div key={chat} class="tab">
            <button role="tab" aria-selected={chat === panel.current} title={tooltip} onClick={choose}>
              {icon && <Icon name={icon} />}
              {copy && <Icon name={COPY_ICON} />}
              <span>{chat.title}</span>
            </button>
            {panel.chats.length > 1 && (
              <Button
                look="icon"
                icon="close"
                label={isRunning ? "Stop and close" : "Close"}
                onPress={() => panel.close(chat)}
              />
            )}
          </div>
        );
      })}
    </nav>
  );
}
