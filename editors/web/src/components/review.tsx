// Every unreviewed hunk, to be decided alone, by file or all at once.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { escapeInvisible, pluralize } from "@pairls/panel/model/format";
import { VERBS, fateOf, foremost, inBulk, ownership } from "@pairls/panel/model/hunks";
import { DiffStat, FateLabel } from "@pairls/panel/components/changes";
import { Button, Fold } from "@pairls/panel/components/controls";
import { Reply } from "@pairls/panel/components/prompts";
import { type Succession, useFocusSuccession } from "@pairls/panel/focus";
import type { Hunk } from "@pairls/panel/protocol";
import type { ChangedFile } from "@pairls/panel/transport";
import { linesAround } from "../model/lines";
import type { Page } from "../model/page";
import { Amendment, canBeAmended } from "./amendment";
import { DiffLines } from "./diff-lines";
import { type Placement, SidePane, UNFOLDED_FILES } from "./side-pane";

export function Review(placement: Placement): JSX.Element {
  const { page, isCovering } = placement;
  const { files, current: chat } = page.panel;
  const hunks = files.flatMap((file) => file.hunks);
  const [bulk, word] = inBulk(hunks, chat.id);
  const prompt = chat.promptAbout(hunks);
  useFocusSuccession(succession);
  const heading = (
    <>
      <h2>{pluralize(hunks.length, "change")}</h2>
      {bulk.length > 0 && <Verdicts page={page} hunks={foremost(bulk)} scope={word} isMain />}
    </>
  );
  return (
    <SidePane {...placement} name="Review" heading={heading}>
      <div class="files">
        {files.map((file, index) => (
          <FileChanges key={file.path} page={page} file={file} isUnfolded={index < UNFOLDED_FILES} />
        ))}
      </div>
      {/* Beside the chat, the prompt's own box is in sight. */}
      {prompt && isCovering && (
        <div class="reason">
          <Reply panel={page.panel} prompt={prompt} label="A reason for the next Reject" />
        </div>
      )}
    </SidePane>
  );
}

/** To the same button of the next hunk or file, so that one key goes through them. Reject never leads to Revert. */
const succession: Succession = (focused) => {
  const review = focused.closest<HTMLElement>(".review");
  if (!review) return undefined;
  // The next space of someone who is typing would press a button.
  if (focused.matches("textarea, input")) return () => review;
  const unit = focused.closest(".hunk, .file");
  const units = [...review.querySelectorAll(unit?.matches(".hunk") ? ".hunk" : ".file")];
  const place = unit ? units.indexOf(unit) : 0;
  const isVerdict = focused.matches("header .verdicts button");
  const verb = `header .verdicts [aria-label^="${isVerdict ? focused.ariaLabel?.split(" ")[0] : "Accept"}"]`;
  return () => {
    const next = [...units.slice(place), ...units.slice(0, place).reverse()].find((other) => other.isConnected);
    const file = next?.closest(".file");
    // A file's only hunk has no buttons of its own.
    const heirs = [next?.querySelector(verb), file?.querySelector(`:scope > ${verb}`), file?.querySelector(".heading")];
    return (heirs.find(Boolean) as HTMLElement | undefined) ?? review;
  };
};

function FileChanges({ page, file, isUnfolded }: { page: Page; file: ChangedFile; isUnfolded: boolean }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const isWanted = page.side?.kind === "review" && page.side.path === file.path;
  useLayoutEffect(() => void (isWanted && box.current?.scrollIntoView()), [page.side]);
  return (
    <div ref={box}>
      <Fold
        class="file"
        label={file.name}
        isOpen={isUnfolded || isWanted}
        heading={
          <>
            <span class="name">{escapeInvisible(file.name)}</span>
            <FateLabel fate={fateOf(file.hunks)} />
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
  const [isOpened, setOpened] = useState(false);
  const isAmending = isOpened || page.panel.current.typing.textOf(hunk.id) !== undefined;
  return (
    <div class="hunk" role="group" aria-label={hunk.title}>
      <header>
        <span class="muted">
          {hunk.is_whole_file ? escapeInvisible(hunk.title) : `Line ${hunk.first_line}`} ·{" "}
          {[hunk.state, ownership([hunk], page.panel.current.id)].filter(Boolean).join(" · ")}
        </span>
        {canBeAmended(hunk) && <Button look="icon" icon="edit" label="Amend" onPress={() => setOpened(true)} />}
        {!isAlone && <Verdicts page={page} hunks={[hunk]} />}
      </header>
      {isAmending ? (
        <Amendment page={page} hunk={hunk} onClose={() => setOpened(false)} />
      ) : (
        <DiffLines of={hunk} read={linesAround} />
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
