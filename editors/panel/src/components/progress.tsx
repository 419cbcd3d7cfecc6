// The lines above the draft that tell how far long work has got, and offer to go on with it.

import type { JSX } from "preact";
import type { Spent } from "../protocol";
import { compact, dollars, duration, pluralize } from "../model/format";
import type { Panel } from "../model/panel";
import { Button, Icon } from "./controls";

export function Progress({ panel }: { panel: Panel }): JSX.Element | null {
  const { status, transcript } = panel.current;
  const { spent, working_subagents: working } = transcript.state;
  if (!status?.autopilot && !spent && working === 0) return null;
  return (
    <div class="progress" role="group" aria-label="Progress">
      {status?.autopilot && <strong>AUTOPILOT</strong>}
      <span class="counters">{spent && counters(spent)}</span>
      {working > 0 && (
        <Button
          look="quiet"
          label={`${pluralize(working, "subagent")} working`}
          tooltip="List them with /tasks"
          onPress={() => void panel.send("/tasks")}
        />
      )}
      {status?.autopilot && (
        <Button look="icon" icon="close" label="Turn autopilot off" onPress={() => void panel.send("/autopilot off")} />
      )}
    </div>
  );
}

export function Unfinished({ panel }: { panel: Panel }): JSX.Element | null {
  const { status, transcript } = panel.current;
  if (!status?.unfinished || transcript.state.is_running) return null;
  return (
    <div class="unfinished">
      <Icon name="debug-pause" />
      <span>{status.unfinished}</span>
      <Button look="primary" label="Resume" onPress={() => panel.resume()} />
    </div>
  );
}

function counters({ steps, tokens, usd, limits }: Spent): string {
  return [
    `step ${steps}${limits.steps ? ` / ${limits.steps}` : ""}`,
    `${compact(tokens)}${limits.tokens ? ` / ${compact(limits.tokens)}` : ""} tokens`,
    limits.usd && `${dollars(usd ?? 0)} / ${dollars(limits.usd)}`,
    limits.seconds && `${duration(limits.seconds)} at most`,
  ]
    .filter(Boolean)
    .join(" · ");
}
