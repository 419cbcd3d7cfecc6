// One piece of work from the first question to the last kept hunk, and then the list of chats.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { read, signal, until } from "../../vscode/support.mjs";

const TASK = "Fix the calculator";

export async function play(tab, server) {
  await tab.visit(server.link);
  assert.doesNotMatch(tab.page.url(), /token/);
  await tab.photograph("welcome");
  await answerPrompts(tab);
  await watchSubagents(tab);
  await reviewProposed(tab);
  await reviewApplied(tab);
  await stopAndResume(tab);
  await readHostileText(tab);
  await manageChats(tab);
}

async function answerPrompts(tab) {
  await tab.page.keyboard.type("/effort serious \n");
  await tab.button("serious").waitFor();
  await tab.page.keyboard.type(`${TASK}\n`);
  await tab.prompt.getByText("Should the notes change too?").waitFor();
  await tab.row(TASK).getByText("asking").waitFor();
  assert.equal(await tab.page.title(), "(1) project · pairls");
  await tab.button("Yes, both").click();

  await tab.prompt.getByText("touch checked").first().waitFor();
  await tab.photograph("permission");
  assert.ok(!existsSync("checked"));
  await tab.button("Allow").click();
  await until("the command has run", () => existsSync("checked"));
}

/** Each reply costs $0.045, and a subagent's cost takes in its own subagents'. */
async function watchSubagents(tab) {
  await tab.subagent("1").getByRole("group", { name: "Subagent 1.1" }).waitFor();
  await tab.subagent("1.1").getByText("explore 1.1 · working · 1 call · $0.0450").waitFor();
  await tab.button("2 subagents working").waitFor();
  await tab.photograph("subagents");
  signal("read");
  await tab
    .subagent("1")
    .getByText(/^general 1 · done · \d+ calls? · \$0\.18$/)
    .waitFor();
}

async function reviewProposed(tab) {
  await tab.shows("5 proposed changes");
  await tab.button("Diff calc.py").click();
  const first = tab.review.getByRole("group", { name: "calc.py:2", exact: true });
  assert.match(await first.innerText(), /1\s+def add\(a, b\):\s+2\s+−\s+return a - b\s+\+\s+return a \+ b\s+3\s/);
  await tab.photograph("review");

  await tab.decide("Reject", "calc.py:6");
  await tab.shows("4 proposed changes");
  await tab.decide("Amend", "calc.py:2");
  await first.getByRole("textbox").fill("    return a + b  # Amended");
  await tab.page.keyboard.press("Escape");
  await tab.photograph("amend");
  await tab.decide("Apply", "calc.py:2");
  await tab.shows("3 proposed changes");
  await tab.decide("Reject file", "notes.md");
  await tab.shows("2 proposed changes");
  await tab.decide("Accept all");
  await tab.finishes("The operators are fixed.");
  assert.match(read("calc.py"), /a \+ b {2}# Amended\n\n\ndef[^]*'Hello, '[^]*a \* b/);
  assert.equal(read("notes.md"), "Nothing works.\n");
  assert.equal(read("version.txt"), "2\n");

  // What the command made is applied, so it was not among "all".
  await tab.decide("Keep file", "checked");
  await tab.review.waitFor({ state: "hidden" });
}

async function reviewApplied(tab) {
  await tab.ask("/mode apply");
  await tab.button("apply").waitFor();
  await tab.ask("Name things better");
  await tab.finishes("They are renamed.");

  // The marks are the server's, so a reload keeps them.
  await tab.page.reload();
  await tab.button("Review").click();
  await tab.decide("Revert", "calc.py:9");
  await until("the hunk is reverted", () => read("calc.py").includes("def mul("));
  await tab.review.getByText("2 changes").waitFor();
  await tab.decide("Keep file", "calc.py");
  await tab.review.getByText("1 change").waitFor();
  await tab.decide("Revert all");
  await tab.review.waitFor({ state: "hidden" });
  assert.match(read("calc.py"), /def plus\(/);
  assert.equal(read("version.txt"), "2\n");
}

/** A subagent that goes on adds its second run to its first. */
async function stopAndResume(tab) {
  await tab.ask("Have it released");
  await tab.prompt.getByText("touch released").first().waitFor();
  await tab.button("Stop").click();
  await tab.subagent("2").getByText("stopped · 1 call · $0.0450").waitFor();
  await tab.row(TASK).getByText("unfinished").waitFor();

  const { chatId } = tab;
  await tab.page.reload();
  await tab.button("Resume").click();
  assert.equal(tab.chatId, chatId);
  await tab.finishes("The release can wait.");
  await tab.subagent("2").getByText("resumed · done · $0.0900").waitFor();
}

async function readHostileText(tab) {
  await tab.button("New chat").click();
  await tab.shows("Attach a file or a symbol");
  await tab.ask("/mode ask");
  await tab.button("ask").waitFor();
  await tab.ask("<img src=title.png>");
  await tab.shows("1 proposed change");
  await tab.lists("<img src=title.png>", TASK);
  await tab.button("Review").click();
  await tab.review.getByText("<script>document.title = 'run'</script>\\u{202e}").waitFor();
  await tab.page.keyboard.press("Escape");
  await tab.review.waitFor({ state: "hidden" });
  await tab.button("Reject all").click();
  await tab.finishes("<b>bold</b>");
  assert.equal(await tab.page.locator("#panel :is(img, script, b, iframe)").count(), 0);
  const links = await tab.log.getByRole("link").evaluateAll((all) => all.map(({ href }) => href));
  assert.deepEqual(links, ["https://example.invalid/leak.png"]);
  assert.equal(await tab.page.title(), "project · pairls");
}

async function manageChats(tab) {
  await tab.row("<img src=title.png>").hover();
  await tab.button("Rename <img src=title.png>").click();
  await tab.chats.getByRole("textbox").waitFor();
  await tab.page.keyboard.type("Markup\n");
  await tab.lists("Markup", TASK);
  await tab.page.getByRole("heading", { name: "Markup" }).waitFor();

  await tab.draft.fill("Half a thought");
  await tab.row(TASK).click();
  await tab.shows("The release can wait.");
  await tab.row("Markup").click({ position: { x: 20, y: 20 } });
  await tab.shows("<b>bold</b>");
  assert.equal(await tab.draft.inputValue(), "Half a thought");

  await tab.button("Delete Markup").click();
  await tab.button("Delete").click();
  await tab.lists("New chat", TASK);
  assert.equal(await tab.page.getByRole("alert").count(), 0);
}
