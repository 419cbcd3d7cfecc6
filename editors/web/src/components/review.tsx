// Every unreviewed hunk, to be decided alone, by file or all at once.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { escapeInvisible, pluralize } from "@pairls/panel/model/format";
import { VERBS, foremost, inBulk, ownership } from "@pairls/panel/model/hunks";
import { DiffStat } from "@pairls/panel/components/changes";
import { Button, Fold } from "@pairls/panel/components/controls";
import type { Hunk } from "@pairls/panel/protocol";
import type { ChangedFile } from "@pairls/panel/transport";
import type { Page } from "../model/page";
import { Amendment, canBeAmended } from "./amendment";
import { useBorrowedFocus } from "./hooks";
import { HunkDiff } from "./hunk-diff";

/** Later files start folded, so that a change to a thousand of them is drawn at once. */
const UNFOLDED_FILES = 20;

interface Props {
  page: Page;
  /** Whether it takes the chat's place, for want of room beside it. */
  isCovering: boolean;
  isInert: boolean;
}

export function Review({ page, isCovering, isInert }: Props): JSX.Element {
  const box = useBorrowedFocus<HTMLElement>();
  const { files } = page.panel;
  const hunks = files.flatMap((file) => file.hunks);
  const [bulk, word] = inBulk(hunks, page.panel.current.id);
  const close = (): void => page.update(() => (page.review = undefined));
  return (
    <section
      ref={box}
      class={isCovering ? "review is-covering" : "review"}
      aria-label="Review"
      inert={isInert}
      tabIndex={-1}
      onKeyDown={({ key }) => key === "Escape" && close()}
    >
      <header class="bar">
        <Button look="icon" icon={isCovering ? "arrow-left" : "close"} label="Close the review" onPress={close} />
        <h2>{pluralize(hunks.length, "change")}</h2>
        <Verdicts page={page} hunks={foremost(bulk)} scope={word} isMain />
      </header>
      <div class="files">
        {files.map((file, index) => (
          <FileChanges key={file.path} page={page} file={file} isUnfolded={index < UNFOLDED_FILES} />
        ))}
      </div>
    </section>
  );
}

function FileChanges({ page, file, isUnfolded }: { page: Page; file: ChangedFile; isUnfolded: boolean }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const isWanted = page.review?.path === file.path;
  useLayoutEffect(() => void (isWanted && box.current?.scrollIntoView()), [page.review]);
  return (
    <div ref={box}>
      <Fold
        class="file"
        label={file.name}
        isOpen={isUnfolded || isWanted}
        heading={
          <>
            <span class="name">{escapeInvisible(file.name)}</span>
            <DiffStat hunks={file.hunks} />
          </>
        }
        aside={<Verdicts page={page} hunks={foremost(file.hunks)} scope="file" />}
      >
        {file.hunks.map((hunk) => (
          <OneChange key={hunk.id} page={page} hunk={hunk} isAlone={file.hunks.length === 1} />
        ))}
      </Fold>
    </div>
  );
}

function OneChange({ page, hunk, isAlone }: { page: Page; hunk: Hunk; isAlone: boolean }): JSX.Element {
  const [isAmending, setAmending] = useState(false);
  return (
    <div class="hunk" role="group" aria-label={hunk.title}>
      <header>
        <span class="muted">
          {hunk.is_whole_file ? escapeInvisible(hunk.title) : `Line ${hunk.first_line}`} ·{" "}
          {[hunk.state, ownership([hunk], page.panel.current.id)].filter(Boolean).join(" · ")}
        </span>
        {canBeAmended(hunk) && <Button look="icon" icon="edit" label="Amend" onPress={() => setAmending(true)} />}
        {!isAlone && <Verdicts page={page} hunks={[hunk]} />}
      </header>
      {isAmending ? (
        <Amendment hunk={hunk} onApply={(text) => page.amend(hunk, text)} onCancel={() => setAmending(false)} />
      ) : (
        <HunkDiff hunk={hunk} />
      )}
    </div>
  );
}

interface VerdictsProps {
  page: Page;
  /** All in one state. */
  hunks: Hunk[];
  scope?: "all" | "theirs" | "file";
  isMain?: boolean;
}

function Verdicts({ page, hunks, scope, isMain }: VerdictsProps): JSX.Element {
  const state = hunks[0]?.state ?? "applied";
  const { yes, no } = VERBS[state];
  const named = (verb: string): string => (scope ? `${verb} ${scope}` : verb);
  return (
    // With its own key, Revert does not inherit the focus from Reject.
    <span key={state} class="verdicts">
      <Button look="quiet" label={named(no.label)} onPress={() => page.decide(hunks, "no")} />
      <Button
        look={isMain ? "primary" : "secondary"}
        label={named(yes.label)}
        onPress={() => page.decide(hunks, "yes")}
      />
    </span>
  );
}
