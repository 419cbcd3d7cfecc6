// Finds the `pairls` program. Nothing in the workspace has a say in it.

import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import * as vscode from "vscode";

const ENDING = process.platform === "win32" ? ".exe" : "";

/** Throws an error that says what to do. */
export function findBinary(extensionPath: string): string {
  // The setting has machine scope, so VS Code ignores a workspace's value.
  const chosen = vscode.workspace.getConfiguration("pairls").get("path", "").trim();
  if (chosen) {
    const path = /^~[/\\]/.test(chosen) ? join(homedir(), chosen.slice(2)) : chosen;
    const program = [path + ENDING, path].find(isProgram);
    if (program) return program;
    throw new Error(`There is no program at ${chosen}. Set pairls.path to the full path of pairls, or clear it.`);
  }
  const folders = [
    join(extensionPath, "bin"),
    ...(process.env.PATH ?? "").split(delimiter),
    join(homedir(), ".local/bin"),
    join(homedir(), ".cargo/bin"),
  ];
  const found = folders.map((folder) => join(folder, `pairls${ENDING}`)).find(isProgram);
  if (found) return found;
  throw new Error("The pairls program was not found. Install it, or set pairls.path.");
}

/** A relative path does not count, since it would lead into the project. */
function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return isAbsolute(path) && statSync(path).isFile();
  } catch {
    return false;
  }
}
