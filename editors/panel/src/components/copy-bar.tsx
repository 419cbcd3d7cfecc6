// Above a chat that works in a copy of the project: the ways to see its work, to end the copy, and to reach its rivals.

import type { JSX } from "preact";
import type { CopyStatus } from "../protocol";
import { basename } from "../model/format";
import type { Panel } from "../model/panel";
import { Button, Icon } from "./controls";

export const COPY_ICON = "files";

export function CopyBar({ panel, copy }: { panel: Panel; copy: CopyStatus }): JSX.Element {
  const { host, current: chat } = panel;
  const command = (label: string, line: string, tooltip: string): JSX.Element => (
    <Button look="quiet" label={label} tooltip={tooltip} onPress={() => void panel.send(line)} />
  );
  const review = (): void => (host.showDiff ? host.showDiff(chat.id, null) : void panel.send("/diff"));
  return (
    <div class="copy-bar" role="group" aria-label="Copy">
      <div>
        <span class="title" title={`This chat works in ${copy.root}, and leaves your files alone`}>
          <Icon name={COPY_ICON} />
          In a copy
        </span>
        <Button label="Review changes" tooltip="Show all that this chat has changed" onPress={review} />
        <span class="endings">
          {command("Merge", "/merge", "Bring the changes into your files, as hunks to keep or revert")}
          {command("Branch", "/branch", "Commit the changes on a new branch")}
          {command("Discard", "/discard", "Drop the copy. Its change is kept as a patch for 30 days.")}
        </span>
      </div>
      {copy.rivals.length > 1 && (
        <div role="group" aria-label="Rivals">
          {copy.rivals.map(({ session, model }) => (
            <button
              key={session}
              class="chip"
              aria-current={session === chat.id}
              title={`Go to the chat of ${model}`}
              onClick={() => void panel.open(session)}
            >
              <span>{basename(model)}</span>
            </button>
          ))}
          {command("Compare", "/compare", "Show the models' results side by side")}
        </div>
      )}
    </div>
  );
}
