// The panel as a whole.

import { type JSX, render } from "preact";
import { Panel } from "./model/panel";
import { Changes } from "./parts/changes";
import { Composer } from "./parts/composer";
import { Button } from "./parts/controls";
import { Conversation } from "./parts/conversation";
import { DialogCard } from "./parts/dialogs";
import { Progress, Unfinished } from "./parts/progress";
import { PromptCard } from "./parts/prompts";
import { Tabs } from "./parts/tabs";
import { TodoCard } from "./parts/todos";
import type { Host, Transport } from "./transport";

export function mount(root: HTMLElement, transport: Transport, host: Host): void {
  let isDue = false;
  const panel = new Panel(transport, host, () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      render(<App panel={panel} />, root);
    });
  });
  panel.update();
}

function App({ panel }: { panel: Panel }): JSX.Element {
  const chat = panel.current;
  const prompt = chat.transcript.prompts[0];
  return (
    <>
      {(panel.chats.length > 1 || chat.status?.title) && <Tabs panel={panel} />}
      <Conversation key={chat.id} panel={panel} />
      <footer>
        <Trouble panel={panel} />
        {chat.transcript.todos && <TodoCard key={chat} panel={panel} list={chat.transcript.todos} />}
        {panel.files.length > 0 && <Changes panel={panel} />}
        {/* With its own key, a prompt does not inherit the focus from the last one's button. */}
        {prompt && <PromptCard key={prompt.id} panel={panel} prompt={prompt} />}
        {chat.dialog && <DialogCard key={chat.dialog} panel={panel} dialog={chat.dialog} />}
        <Unfinished panel={panel} />
        <Progress panel={panel} />
        <Composer panel={panel} />
      </footer>
    </>
  );
}

/** What stands between the user and a working chat. */
function Trouble({ panel }: { panel: Panel }): JSX.Element | null {
  const { connection, current, host } = panel;
  if (connection.state === "failed") {
    return (
      <section class="card trouble" role="alert">
        <p>{connection.problem}</p>
        <div class="actions">
          <Button look="primary" label="Restart" onPress={() => host.remedy("restart")} />
          <Button label="Show the log" onPress={() => host.remedy("log")} />
        </div>
      </section>
    );
  }
  if (!current.status || current.status.model || current.dialog) return null;
  return (
    <section class="card trouble">
      <h2>pairls needs a model</h2>
      <p class="muted">{current.status.problem}</p>
      <div class="actions">
        <Button look="primary" label="Choose a provider" onPress={() => void panel.send("/provider")} />
      </div>
    </section>
  );
}
