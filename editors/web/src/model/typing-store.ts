// What was typed and not sent, in the storage that outlives the tab.

import type { StoredTyping } from "@pairls/panel/model/typing";
import type { SessionId } from "@pairls/panel/protocol";

type Entry = StoredTyping & { savedAt: number };

/** Each chat has its own entry, and only changes are written, so that several tabs do not undo each other's. */
export class TypingStore {
  private readonly prefix: string;
  private saved = new Map<SessionId, string>();

  /** Another project may be served at this address tomorrow. */
  constructor(root: string) {
    this.prefix = `typing ${JSON.stringify(root)} `;
  }

  /** The latest comes last. */
  load(): [SessionId, StoredTyping][] {
    const entries = (unlessRefused(() => Object.keys(localStorage)) ?? [])
      .filter((key) => key.startsWith(this.prefix))
      .flatMap((key) => {
        const entry = unlessRefused(() => JSON.parse(localStorage.getItem(key) ?? "") as Entry);
        return entry ? [{ id: key.slice(this.prefix.length), ...entry }] : [];
      })
      .sort((first, second) => first.savedAt - second.savedAt)
      .map(({ id, draft, fields, unsent }): [SessionId, StoredTyping] => [id, { draft, fields, unsent }]);
    this.saved = asText(entries);
    return entries;
  }

  save(typing: Record<SessionId, StoredTyping>): void {
    const now = asText(Object.entries(typing));
    for (const id of new Set([...this.saved.keys(), ...now.keys()])) {
      if (now.get(id) === this.saved.get(id)) continue;
      const [key, stored] = [this.prefix + id, typing[id]];
      if (stored) unlessRefused(() => localStorage.setItem(key, JSON.stringify({ ...stored, savedAt: Date.now() })));
      else unlessRefused(() => localStorage.removeItem(key));
    }
    this.saved = now;
  }
}

function asText(entries: [SessionId, StoredTyping][]): Map<SessionId, string> {
  return new Map(entries.map(([id, stored]) => [id, JSON.stringify(stored)]));
}

/** The storage may be blocked, full or damaged, and the page works without it. */
function unlessRefused<Result>(use: () => Result): Result | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}
