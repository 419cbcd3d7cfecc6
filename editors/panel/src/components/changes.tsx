// The files with unreviewed hunks.

import type { JSX } from "preact";
import type { Hunk } from "../protocol";
import { VERBS, countLines, foremost, inBulk, ownership } from "../model/hunks";
import type { Panel } from "../model/panel";
import type { ChangedFile } from "../transport";
import { Button, Fold } from "./controls";
import { basename, pluralize } from "../model/format";

export function Changes({ panel }: { panel: Panel }): JSX.Element {
  const all = panel.files.flatMap(({ hunks }) => hunks);
  const [bulk, word] = inBulk(all, panel.current.id);
  const isAllApplied = bulk.every(({ state }) => state === "applied");
  return (
    <Fold
      class="card changes"
      isOpen
      heading={
        <>
          <span class="title">{pluralize(panel.files.length, "file")}</span>
          <DiffStat hunks={all} />
        </>
      }
      // Proposed hunks are decided together in their prompt.
      aside={
        isAllApplied && (
          <>
            <Button look="quiet" label={`Revert ${word}`} onPress={() => panel.decide(bulk, "no")} />
            <Button look="primary" label={`Keep ${word}`} onPress={() => panel.decide(bulk, "yes")} />
          </>
        )
      }
    >
      <ul>
        {panel.files.map((file) => (
          <FileRow key={file.path} panel={panel} file={file} />
        ))}
      </ul>
    </Fold>
  );
}

function FileRow({ panel, file: { path, name, hunks: all } }: { panel: Panel; file: ChangedFile }): JSX.Element {
  const hunks = foremost(all);
  const { yes, no } = VERBS[hunks[0]?.state ?? "applied"];
  const detail = hunks.find((hunk) => hunk.is_whole_file)?.title ?? name.slice(0, Math.max(name.lastIndexOf("/"), 0));
  return (
    <li>
      <button class="heading" aria-label={`Open ${name}`} title={name} onClick={() => panel.host.open(path)}>
        <span class="label">{basename(name)}</span>
        <span class="detail">{[ownership(hunks, panel.current.id), detail].filter(Boolean).join(" · ")}</span>
        <DiffStat hunks={hunks} />
      </button>
      <Button look="icon" icon="diff" label={`Diff ${name}`} onPress={() => panel.host.open(path, true)} />
      <Button look="icon" icon="close" label={`${no.label} ${name}`} onPress={() => panel.decide(hunks, "no")} />
      <Button look="icon" icon="check" label={`${yes.label} ${name}`} onPress={() => panel.decide(hunks, "yes")} />
    </li>
  );
}

export function DiffStat({ hunks }: { hunks: Hunk[] }): JSX.Element {
  const [added, removed] = [countLines(hunks, "new_text"), countLines(hunks, "old_text")];
  return (
    <span class="tally">
      {added > 0 && <ins>+{added}</ins>} {removed > 0 && <del>−{removed}</del>}
    </span>
  );
}
