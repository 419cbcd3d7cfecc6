// A subagent's work, as one block that holds its steps and its own subagents.

import type { JSX } from "preact";
import type { ItemState } from "../protocol";
import { briefCost, costSummary, pluralize } from "../model/format";
import type { Panel } from "../model/panel";
import type { Entry, ItemOf } from "../model/transcript";
import { Button, Fold, Icon } from "./controls";
import { Tasks } from "./todos";

/** How many steps of a working subagent show while it is folded. */
const LIVE_STEPS = 4;

const STATES: Record<ItemState, { icon: string; word: string }> = {
  running: { icon: "loading", word: "working" },
  done: { icon: "pass", word: "done" },
  failed: { icon: "error", word: "failed" },
  stopped: { icon: "circle-slash", word: "stopped" },
};

interface Props {
  panel: Panel;
  subagent: ItemOf<"subagent">;
  draw: (step: Entry) => JSX.Element;
}

export function SubagentBlock({ panel, subagent, draw }: Props): JSX.Element {
  const { subagent: id, agent, title, task, state, calls, todos, cost, reason } = subagent;
  const steps = panel.current.transcript.stepsOf(subagent);
  const isLive = state === "running";
  const isWorking = (step: Entry): boolean => step.kind === "subagent" && step.state === "running";
  const facts = [
    `${agent} ${id}`,
    subagent.is_resumed && "resumed",
    isLive && subagent.is_background ? "in the background" : STATES[state].word,
    calls > 0 && pluralize(calls, "call"),
    cost && briefCost(cost),
  ]
    .filter(Boolean)
    .join(" · ");
  const latest = steps.filter((step, index) => index >= steps.length - LIVE_STEPS || isWorking(step));
  const last = steps.at(-1);
  const lastWords = reason ?? ((last?.kind === "reply" || last?.kind === "notice") && last.text);
  const stop = (): void => void panel.send(`/tasks cancel ${id}`);
  return (
    <Fold
      class={`subagent is-${state}`}
      label={`Subagent ${id}`}
      isOpen={false}
      heading={
        <>
          <Icon name={STATES[state].icon} />
          <span class="summary">
            <span class="title" title={title}>
              {title}
            </span>
            <span class="facts">{facts}</span>
          </span>
        </>
      }
      aside={isLive && <Button look="icon" icon="stop-circle" label={`Stop subagent ${id}`} onPress={stop} />}
      preview={
        <div class="steps brief">{isLive ? latest.map(draw) : lastWords && <p class="gist">{lastWords}</p>}</div>
      }
    >
      <div class="steps">
        {task && task !== title && <p class="task">{task}</p>}
        {steps.map(draw)}
        {reason && <p class="task">{reason}</p>}
        {todos && <Tasks list={todos} />}
        {cost && !isLive && <div class="ending">{costSummary(cost)}</div>}
      </div>
    </Fold>
  );
}
