// The current chat: its record, and below that all that waits for the user.

import type { JSX } from "preact";
import { type Succession, draftBox, promptText, useFocusSuccession } from "../focus";
import type { Panel } from "../model/panel";
import { Changes } from "./changes";
import { Composer } from "./composer";
import { Button } from "./controls";
import { Conversation } from "./conversation";
import { CopyBar } from "./copy-bar";
import { DialogCard } from "./dialogs";
import { Progress, Unfinished } from "./progress";
import { PromptCard } from "./prompts";
import { TodoCard } from "./todos";

export function ChatPane({ panel }: { panel: Panel }): JSX.Element {
  const chat = panel.current;
  const prompt = chat.transcript.state.prompts[0];
  const copy = chat.status?.copy;
  useFocusSuccession(succession);
  return (
    <>
      {copy && <CopyBar panel={panel} copy={copy} />}
      <Conversation key={chat.id} panel={panel} />
      <footer>
        <SetupProblem panel={panel} />
        {chat.transcript.state.todos && <TodoCard key={chat} panel={panel} list={chat.transcript.state.todos} />}
        {/* These are the project's, which a chat in a copy has nothing to do with. */}
        {panel.files.length > 0 && !copy && <Changes panel={panel} />}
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

/** From a button to the next prompt, and from a text box to the draft, where further keys are not lost. */
const succession: Succession = (focused) => {
  if (!focused.closest("main, footer, .copy-bar, nav")) return undefined;
  // The rest of a password must not land in the draft.
  if (focused.matches("[type=password]")) return () => promptText() ?? document.querySelector("main");
  return focused.matches("input") ? draftBox : () => promptText() ?? draftBox();
};

/** What stands between the user and a working chat. */
function SetupProblem({ panel }: { panel: Panel }): JSX.Element | null {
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
