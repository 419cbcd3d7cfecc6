// The files with unreviewed hunks.

import type { JSX } from "preact";
import type { Fate, Hunk } from "../protocol";
import { FATES, VERBS, type Verdict, countLines, fateOf, foremost, inBulk, ownership } from "../model/hunks";
import type { Panel } from "../model/panel";
import type { ChangedFile } from "../transport";
import { Button, Fold } from "./controls";
import { basename, pluralize } from "../model/format";

export function Changes({ panel }: { panel: Panel }): JSX.Element {
  const all = panel.files.flatMap(({ hunks }) => hunks);
  const [bulk, word] = inBulk(all, panel.current.id);
  const isAllApplied = bulk.length > 0 && bulk.every(({ state }) => state === "applied");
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
            <Button look="quiet" label={`Revert ${word}`} onPress={() => decide(panel, bulk, "no")} />
            <Button look="primary" label={`Keep ${word}`} onPress={() => decide(panel, bulk, "yes")} />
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
  const folder = name.slice(0, Math.max(name.lastIndexOf("/"), 0));
  // Only its title tells where a moved file went.
  const detail =
    hunks.find(({ is_whole_file, fate }) => is_whole_file && (fate ?? "moved") === "moved")?.title ?? folder;
  return (
    <li>
      <button class="heading" aria-label={`Open ${name}`} title={name} onClick={() => panel.host.open(path)}>
        <span class="label">{basename(name)}</span>
        <FateLabel fate={fateOf(hunks)} />
        <span class="detail">{[ownership(hunks, panel.current.id), detail].filter(Boolean).join(" · ")}</span>
        <DiffStat hunks={hunks} />
      </button>
      <Button look="icon" icon="diff" label={`Diff ${name}`} onPress={() => panel.host.open(path, true)} />
      <Button look="icon" icon="close" label={`${no.label} ${name}`} onPress={() => decide(panel, hunks, "no")} />
      <Button look="icon" icon="check" label={`${yes.label} ${name}`} onPress={() => decide(panel, hunks, "yes")} />
    </li>
  );
}

function decide(panel: Panel, hunks: Hunk[], verdict: Verdict): void {
  panel.decide((decisions) => decisions.onHunks(hunks, verdict));
}

export function FateLabel({ fate }: { fate?: Fate | null }): JSX.Element | null {
  return fate ? <span class={`fate ${fate}`}>{FATES[fate]}</span> : null;
}

export function DiffStat({ hunks }: { hunks: Hunk[] }): JSX.Element {
  return <Tally added={countLines(hunks, "new_text")} removed={countLines(hunks, "old_text")} />;
}

export function Tally({ added, removed }: { added: number; removed: number }): JSX.Element {
  return (
    <span class="tally">
      {added > 0 && <ins>+{added}</ins>} {removed > 0 && <del>−{removed}</del>}
    </span>
  );
}
