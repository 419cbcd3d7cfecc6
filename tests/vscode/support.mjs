import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

export const PATIENCE_MS = 45_000;

/** Waits for `look` to give something truthy, and returns that. */
export async function until(what, look) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const seen = await look();
    if (seen) return seen;
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}.`);
    await pause(50);
  }
}

/** Lets the scripted model go on with a step that has this `until`. */
export function signal(name) {
  writeFileSync(join(homedir(), name), "");
}

export function read(path) {
  return readFileSync(path, "utf8");
}

export function find(program) {
  const path = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync);
  if (!path) throw new Error(`${program} is not on PATH.`);
  return path;
}

/** A PNG file, in base64. */
export const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
