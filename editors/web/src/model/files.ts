import type { Hunk } from "@pairls/panel/protocol";
import type { ChangedFile } from "@pairls/panel/transport";

export function byFile(hunks: Hunk[], root: string): ChangedFile[] {
  const files = new Map<string, ChangedFile>();
  for (const hunk of hunks) {
    const { path } = hunk;
    const name = path.startsWith(`${root}/`) ? path.slice(root.length + 1) : path;
    const file = files.get(path) ?? { path, name, hunks: [] };
    file.hunks.push(hunk);
    files.set(path, file);
  }
  return [...files.values()];
}

/** `path` is absolute, or relative to the project. */
export function fileAt(files: ChangedFile[], path: string): ChangedFile | undefined {
  return files.find((file) => file.path === path || file.name === path.replace(/^\.\//, ""));
}
