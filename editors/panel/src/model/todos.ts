import type { TodoList } from "../protocol";

/** A failed task can be tried again, so it keeps its list active. */
export function isActive({ todos }: TodoList): boolean {
  return todos.some(({ status }) => status !== "completed" && status !== "cancelled");
}
