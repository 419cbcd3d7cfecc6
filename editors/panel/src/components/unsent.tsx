// The user's words that the server does not have: those that wait for the connection, and those that lost their place.

import type { JSX } from "preact";
import type { Panel } from "../model/panel";
import { withoutSecrets } from "../model/secrets";
import type { Unsent } from "../model/typing";
import { Button, Icon } from "./controls";
import { Sentence } from "./markdown";

export function UnsentTexts({ panel }: { panel: Panel }): JSX.Element {
  const { typing } = panel.current;
  const waiting = panel.connection.state === "starting" ? typing.outbox : [];
  const edit = (unsent: Unsent): void =>
    panel.update(() => {
      typing.forget(unsent);
      typing.returnToDraft(unsent.text);
      panel.focusRequests++;
    });
  return (
    <>
      {typing.unsent.map((unsent) => (
        <div key={unsent} class="message unsent" role="group" aria-label="Not sent">
          <p>{unsent.text}</p>
          <div class="why">
            <Icon name="warning" />
            <span>
              <Sentence text={unsent.why} />
            </span>
            <Button look="icon" icon="edit" label="Put it in the draft" onPress={() => edit(unsent)} />
            <Button
              look="icon"
              icon="trash"
              label="Throw it away"
              onPress={() => panel.update(() => typing.forget(unsent))}
            />
          </div>
        </div>
      ))}
      {waiting.map((message) => (
        <div key={message} class="message unsent" role="group" aria-label="Waiting">
          <p>{withoutSecrets(message.text)}</p>
          <div class="why">
            <Icon name="loading" />
            <span>This goes once pairls is connected.</span>
          </div>
        </div>
      ))}
    </>
  );
}
