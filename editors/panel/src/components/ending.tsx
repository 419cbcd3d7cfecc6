// The foot of a turn: the files that it changed, what it cost, and Undo.

import type { JSX } from "preact";
import { basename, costSummary, pluralize } from "../model/format";
import type { Panel } from "../model/panel";
import type { ItemOf } from "../model/transcript";
import { Button } from "./controls";

const NAMED_FILES = 8;
/** The server lists no more than this. */
const LISTED_FILES = 100;

interface Props {
  panel: Panel;
  ending: ItemOf<"ending">;
}

export function Ending({ panel, ending }: Props): JSX.Element {
  const { cost, turn } = ending;
  return (
    <>
      <TurnFiles panel={panel} ending={ending} />
      <div class="ending">
        <span title={cost?.model}>{cost && costSummary(cost)}</span>
        {ending.is_undone && <span>Undone</span>}
        {ending.can_undo && turn != null && (
          <Button
            look="quiet"
            icon="discard"
            label="Undo"
            tooltip="Take back this turn's changes to files"
            onPress={() => panel.undo(turn)}
          />
        )}
      </div>
    </>
  );
}

function TurnFiles({ panel: { host, current }, ending: { files = [], turn, is_undone } }: Props): JSX.Element | null {
  if (files.length === 0) return null;
  const count = files.length < LISTED_FILES ? pluralize(files.length, "file") : `${LISTED_FILES} or more files`;
  return (
    <div class={is_undone ? "turn-files is-undone" : "turn-files"} role="group" aria-label="Files of the turn">
      {host.showDiff && turn != null && (
        <Button
          icon="diff"
          label={`${count} changed`}
          tooltip="Show this turn's whole change"
          onPress={() => host.showDiff?.(current.id, turn)}
        />
      )}
      {files.slice(0, NAMED_FILES).map((path) =>
        host.canOpen(path) ? (
          <button class="name" title={path} onClick={() => host.open(path)}>
            <span>{basename(path)}</span>
          </button>
        ) : (
          <span class="name" title={path}>
            {basename(path)}
          </span>
        ),
      )}
      {files.length > NAMED_FILES && <span>…</span>}
    </div>
  );
}
