import type { JSX } from "preact";
import { Icon } from "@pairls/panel/components/controls";
import type { ChatState } from "../model/rows";

const ICONS = { asking: "bell-dot", working: "loading", unfinished: "debug-pause" };

export function StateMark({ state }: { state: ChatState }): JSX.Element | null {
  if (state === "idle") return null;
  return (
    <span class={`state-mark is-${state}`}>
      <Icon name={ICONS[state]} />
      {state}
    </span>
  );
}
