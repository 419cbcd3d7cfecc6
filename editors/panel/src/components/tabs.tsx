import type { JSX } from "preact";
import type { Panel } from "../model/panel";
import { Button, Icon } from "./controls";

export function Tabs({ panel }: { panel: Panel }): JSX.Element {
  return (
    <nav role="tablist" aria-label="Chats">
      {panel.chats.map((chat) => {
        const { prompts, is_running: isRunning } = chat.transcript.state;
        const icon = prompts.length > 0 ? "bell-dot" : isRunning && "loading";
        const choose = (): void => panel.update(() => (panel.current = chat));
        return (
          <div key={chat} class="tab">
            <button role="tab" aria-selected={chat === panel.current} title={chat.title} onClick={choose}>
              {icon && <Icon name={icon} />}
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
