// The agent's todo list.

import type { JSX } from "preact";
import type { TodoList, TodoStatus } from "../protocol";
import type { Panel } from "../model/panel";
import { isActive } from "../model/todos";
import { Button, Fold, Icon } from "./controls";

const ICONS: Record<TodoStatus, string> = {
  pending: "circle-large-outline",
  in_progress: "arrow-circle-right",
  completed: "pass-filled",
  failed: "error",
  cancelled: "circle-slash",
};

export function TodoCard({ panel, list }: { panel: Panel; list: TodoList }): JSX.Element {
  const { is_running: isRunning, prompts } = panel.current.transcript.state;
  const done = list.todos.filter(({ status }) => status === "completed").length;
  const discard = (): void => void panel.send("/todo clear");
  return (
    <Fold
      class="card todos"
      // A prompt needs the room, and may be showing this very list.
      isOpen={isActive(list) && prompts.length === 0}
      heading={
        <>
          <span class="title">{list.is_approved ? "Approved plan" : "Todo list"}</span>
          <span class="muted">
            {done} of {list.todos.length} done
          </span>
        </>
      }
      aside={
        !isRunning && isActive(list) && <Button look="icon" icon="trash" label="Discard the list" onPress={discard} />
      }
    >
      <Tasks list={list} />
    </Fold>
  );
}

export function Tasks({ list }: { list: TodoList }): JSX.Element {
  return (
    <ol class="tasks" aria-label="Tasks">
      {list.todos.map(({ content, status = "pending", outcome, requirements, notes, context }) => (
        <li class={status} title={[requirements, notes, context, outcome].filter(Boolean).join("\n\n")}>
          <span role="img" aria-label={status.replace("_", " ")}>
            <Icon name={ICONS[status]} />
          </span>
          <div>
            <span class="goal">{content}</span>
            {outcome && status !== "completed" && <div class="outcome muted">{outcome}</div>}
          </div>
        </li>
      ))}
    </ol>
  );
}
