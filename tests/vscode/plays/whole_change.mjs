// One job from start to end: new and deleted files, the whole change, a commit message, and a chat in a copy.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";
import { read, until } from "../support.mjs";

execSync("git init -q && git add . && git -c user.name=Ada -c user.email=ada@example.com commit -qm Start");

export const settings = { "workbench.colorTheme": "Light Modern" };

export async function play(editor, panel) {
  await reviewFiles(editor, panel);
  await seeWholeChange(editor, panel);
  await writeCommitMessage(editor);
  await workInCopy(editor, panel);
}

async function reviewFiles(editor, panel) {
  await editor.open("shop/cart.py");
  await panel.ask("Make the tax depend on the country.");
  await editor.inset("no tax rate").waitFor();
  await editor.photograph("long-hunk");

  for (const [path, title] of [
    ["shop/tax.py", "tax.py (new file proposed by pairls)"],
    ["shop/legacy.py", "legacy.py (deletion proposed by pairls)"],
  ]) {
    await panel.button(`Open ${path}`).click();
    await editor.tab(title).waitFor();
    await until("the diff has the keyboard", () => editor.hasFocus());
    await editor.photograph("whole-file");
    await editor.keyboard.press("Control+Alt+Y");
    await editor.tabs.filter({ hasText: title }).waitFor({ state: "hidden" });
  }
  assert.deepEqual(["shop/tax.py", "shop/legacy.py"].map(existsSync), [true, false]);

  await editor.lenses("Accept").first().dblclick({ delay: 60 });
  await editor.hasLenses("Accept", 1);
  await panel.button("Diff shop/cart.py").click();
  await editor.tab("cart.py (proposed by pairls)").waitFor();
  await editor.goTo("return round");
  await editor.keyboard.press("Control+Alt+Y");
  await panel.finishes("The tax now depends on the country.");
  await until("the diff has closed", async () => (await editor.tabs.count()) === 1);
  assert.equal(await editor.notification("").count(), 0);
  await editor.goTo("return round");
  await editor.keyboard.press("Control+S");
  await until("the file is saved", () => read("shop/cart.py").includes("return round"));
}

async function seeWholeChange(editor, panel) {
  assert.doesNotMatch(await panel.log.innerText(), /No language server/);
  await panel.log.getByRole("button", { name: "3 files changed" }).click();
  await editor.tab("The turn's changes (3 files)").waitFor();
  await editor.run("View: Close Editor");
  await editor.tab("cart.py").waitFor();
  await editor.run("pairls: Show the Last Turn's Changes");
  await editor.tab("The turn's changes (3 files)").waitFor();
  await editor.page.locator(".multiDiffEntry", { hasText: "no tax rate" }).waitFor();
  await editor.photograph("whole-change");
}

async function writeCommitMessage(editor) {
  const box = editor.page.locator(".scm-editor .view-lines");
  const text = async () => (await box.innerText()).replaceAll("\u00a0", " ");
  await editor.page.getByRole("tab", { name: /^Source Control/ }).click();
  await box.click();
  await editor.keyboard.type("Fixes #7");
  for (const subject of ["Tax by country", "Charge tax by country"]) {
    await box.hover();
    await editor.page.getByRole("button", { name: "Write a Commit Message" }).click();
    await until(`the box says "${subject}"`, async () => (await text()).includes(subject));
  }
  assert.match(await text(), /^Fixes #7\s+Charge tax by country\s+One rate/);
  await editor.photograph("commit-message");
  await editor.page.getByRole("tab", { name: /^Source Control/ }).click();
}

async function workInCopy(editor, panel) {
  await editor.run("pairls: New Chat in a Copy of the Project");
  await until("the chat has a tab", async () => (await panel.frame.getByRole("tab").count()) === 2);
  await panel.ask("Say so in the README.");
  await panel.finishes("The README says so too.");
  assert.doesNotMatch(read("README.md"), /country/);
  await editor.run("pairls: Show the Chat's Changes");
  await editor.page.locator(".multiDiffEntry", { hasText: "country's" }).waitFor();
  await editor.photograph("copy");
  await editor.run("pairls: Merge the Chat's Copy");
  await until("the copy is merged", () => read("README.md").includes("country"));
}
