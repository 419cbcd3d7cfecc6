// All that a turn or a chat has changed, whether or not it has been reviewed.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { escapeInvisible, pluralize } from "@pairls/panel/model/format";
import { FateLabel, Tally } from "@pairls/panel/components/changes";
import { Fold } from "@pairls/panel/components/controls";
import type { FileDiff } from "@pairls/panel/protocol";
import { messageOf } from "@pairls/panel/transport";
import { linesOfPatch } from "../model/lines";
import { DiffLines } from "./diff-lines";
import { type Placement, SidePane, UNFOLDED_FILES } from "./side-pane";

/** Without a turn it follows the current chat, so that rivals can be gone through. */
export function WholeChange({ turn, ...placement }: Placement & { turn: number | null }): JSX.Element {
  const { panel } = placement.page;
  const { id: session, transcript } = panel.current;
  const subject = `${session} ${turn}`;
  const [answer, setAnswer] = useState<{ subject: string; files?: FileDiff[]; problem?: string }>();
  useEffect(() => {
    let isWanted = true;
    panel.transport.request("review/diff", { session, turn }).then(
      (files) => isWanted && setAnswer({ subject, files }),
      (error: unknown) => isWanted && setAnswer({ subject, problem: messageOf(error) }),
    );
    return () => (isWanted = false);
  }, [subject, transcript.state.revision, panel.connection]);

  const { files, problem } = answer?.subject === subject ? answer : {};
  const sum = (side: "added" | "removed"): number => files?.reduce((sum, file) => sum + file[side], 0) ?? 0;
  const count = files && pluralize(new Set(files.map(({ path }) => path)).size, "file");
  const heading = (
    <>
      <h2>{[turn === null ? "This chat's change" : "The turn's change", count].filter(Boolean).join(" · ")}</h2>
      <Tally added={sum("added")} removed={sum("removed")} />
    </>
  );
  return (
    <SidePane {...placement} name="Whole change" heading={heading}>
      <div class="files" tabIndex={0} aria-busy={!files && !problem}>
        {problem && <p role="alert">{problem}</p>}
        {files?.length === 0 && <p class="muted">No file is changed.</p>}
        {files?.map((file, index) => (
          <FileChange key={`${index} ${file.path}`} file={file} isUnfolded={index < UNFOLDED_FILES} />
        ))}
      </div>
    </SidePane>
  );
}

function FileChange({ file, isUnfolded }: { file: FileDiff; isUnfolded: boolean }): JSX.Element {
  const { name, fate, texts } = file;
  const instead = texts
    ? "It is empty."
    : fate === "moved"
      ? "It was only moved."
      : "It is binary, secret or too large to show.";
  return (
    <Fold
      class="file"
      label={name}
      isOpen={isUnfolded}
      heading={
        <>
          <span class="name">{escapeInvisible(name)}</span>
          <FateLabel fate={fate} />
          <Tally {...file} />
        </>
      }
    >
      <div class="hunk">
        {texts?.patch ? <DiffLines of={texts.patch} read={linesOfPatch} /> : <header class="muted">{instead}</header>}
      </div>
    </Fold>
  );
}
