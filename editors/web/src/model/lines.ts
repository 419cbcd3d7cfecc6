// The numbered lines of a diff.

import { linesOf } from "@pairls/panel/model/hunks";
import type { Hunk } from "@pairls/panel/protocol";

export interface Line {
  /** A gap stands for lines that are left out. */
  kind: "context" | "removed" | "inserted" | "gap";
  text: string;
  /** Only the lines that are in the file now have one. */
  number?: number;
}

const KINDS: Record<string, Line["kind"]> = { " ": "context", "-": "removed", "+": "inserted" };

export function linesAround({ above = "", old_text, new_text, below = "", state, first_line }: Hunk): Line[] {
  const absent = state === "proposed" ? "inserted" : "removed";
  let next = Math.max(first_line - linesOf(above).length, 1);
  const part = (kind: Line["kind"], text: string): Line[] =>
    linesOf(text).map((text) => ({ kind, text, number: kind === absent ? undefined : next++ }));
  return [part("context", above), part("removed", old_text), part("inserted", new_text), part("context", below)].flat();
}

/** Reads the hunks of a unified diff. */
export function linesOfPatch(patch: string): Line[] {
  const lines: Line[] = [];
  let next = 1;
  for (const line of linesOf(patch)) {
    const start = /^@@ \S+ \+(\d+)/.exec(line)?.[1];
    const kind = KINDS[line[0] ?? " "];
    if (start !== undefined) next = Number(start);
    if (start !== undefined && lines.length > 0) lines.push({ kind: "gap", text: "" });
    if (kind) lines.push({ kind, text: line.slice(1), number: kind === "removed" ? undefined : next++ });
  }
  return lines;
}
