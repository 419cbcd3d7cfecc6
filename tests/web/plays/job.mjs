// A change to five files, from its plan to its whole diff: by keyboard alone, and at every size.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { read, until } from "../../vscode/support.mjs";

const TASK = "Keep prices in cents, as @README.md should say";
const SIZES = {
  narrow: { width: 300, height: 540 },
  phone: { width: 375, height: 667 },
  short: { width: 844, height: 340 },
  desktop: { width: 1280, height: 760 },
};

export async function play(tab, server) {
  await tab.visit(server.link);
  await approvePlan(tab);
  await reviewHunks(tab);
  await allowCommand(tab);
  await seeWholeChange(tab);
  await exportAndFork(tab);
}

async function press(tab, ...keys) {
  for (const key of keys) await tab.page.keyboard.press(key);
}

function hasKeyboard(locator) {
  return locator.and(locator.page().locator(":focus")).waitFor();
}

/** Whether all of an element is in sight, with no box around it cutting it off. */
function isInSight(element) {
  const { IntersectionObserver } = element.ownerDocument.defaultView;
  return new Promise((resolve) =>
    new IntersectionObserver(([seen]) => resolve(seen.intersectionRatio > 0.98)).observe(element),
  );
}

async function atEverySize(tab, name, check) {
  for (const [size, viewport] of Object.entries(SIZES)) {
    await tab.page.setViewportSize(viewport);
    await until(`the page is laid out for ${size}`, () => check(size));
    await tab.photograph(`job-${name}-${size}`);
    await tab.assertFits();
  }
}

function inspectPrompt(tab, name) {
  return atEverySize(tab, name, async (size) => {
    const controls = await tab.prompt.locator(".answers :is(button, input)").or(tab.draft).all();
    const seen = await Promise.all(controls.map((control) => control.evaluate(isInSight)));
    const isReadable = (text) => text.clientHeight >= Math.min(text.scrollHeight, 90);
    const isDocked = (await tab.chats.count()) === 1;
    return (
      isDocked === (size === "desktop") && seen.every(Boolean) && tab.prompt.locator(".asked").evaluate(isReadable)
    );
  });
}

async function approvePlan(tab) {
  await hasKeyboard(tab.draft);
  await tab.page.keyboard.type(`${TASK}\n`);
  await tab.prompt.getByRole("heading", { name: "Risks" }).waitFor();
  await tab.log.getByText("with README.md").waitFor();
  await tab.log.getByRole("button", { name: /^grep fmt 5 / }).waitFor();
  await inspectPrompt(tab, "plan");

  // Enter does nothing until an answer has been chosen.
  await press(tab, "Shift+Tab", "Enter");
  const answer = tab.button("Go ahead, and ask before each edit");
  await until("the answer is reached", async () => {
    await press(tab, "Tab");
    return answer.evaluate((button) => button.matches(":focus"));
  });
  await press(tab, "Enter");
}

async function reviewHunks(tab) {
  await tab.shows("7 proposed changes");
  await tab.button("Open shop/cents.py").getByText("new", { exact: true }).waitFor();
  await tab.button("Open shop/money.py").getByText("deleted", { exact: true }).waitFor();
  await inspectPrompt(tab, "proposed");

  await tab.button("Review").press("Enter");
  await hasKeyboard(tab.review);
  await tab.photograph("job-review");
  const verdict = (group, name) =>
    tab.review.getByRole("group", { name: group, exact: true }).getByRole("button", { name, exact: true });
  await verdict("shop/cart.py:1", "Accept").press("Enter");
  for (const file of ["shop/cart.py", "shop/cents.py", "shop/money.py", "shop/receipt.py", "README.md"]) {
    await hasKeyboard(verdict(file, "Accept file"));
    await press(tab, "Enter");
  }
  await tab.review.waitFor({ state: "hidden" });
}

async function allowCommand(tab) {
  await tab.prompt.getByText("Run this command?").waitFor();
  await inspectPrompt(tab, "permission");
  if (await tab.draft.evaluate((draft) => draft.matches(":focus"))) await press(tab, "Shift+Tab");
  await press(tab, "Tab", "Enter");
  await tab.finishes("Prices are in cents now");
  await hasKeyboard(tab.draft);
  assert.match(read("shop/receipt.py"), /dollars\(price\)/);
  assert.ok(!existsSync("shop/money.py"));
}

async function seeWholeChange(tab) {
  await tab.log.getByRole("group", { name: "Files of the turn" }).getByText("receipt.py").waitFor();
  await tab.button("5 files changed").press("Enter");
  const cart = tab.wholeChange.getByRole("group", { name: "shop/cart.py" });
  assert.match(await cart.innerText(), /−\s+return fmt\(self.total\(\)\)\s+15\s+\+\s+return dollars/);
  await tab.wholeChange.getByRole("group", { name: "shop/money.py" }).getByText("deleted").waitFor();
  await atEverySize(tab, "change", async (size) => (await tab.chats.count()) === Number(size === "desktop"));

  const { chatId } = tab;
  await tab.page.goBack();
  await tab.wholeChange.waitFor({ state: "hidden" });
  assert.equal(tab.chatId, chatId);
  await atEverySize(tab, "done", async (size) => (await tab.chats.count()) === Number(size === "desktop"));
}

async function exportAndFork(tab) {
  await tab.button("More").press("Enter");
  await tab.button("Fork").waitFor();
  await tab.photograph("job-menu");
  const [file] = await Promise.all([
    tab.page.waitForEvent("download"),
    tab.button("Export as Markdown").press("Enter"),
  ]);
  assert.match(file.suggestedFilename(), /^Keep-prices-in-cents.*\.md$/);
  assert.match(read(await file.path()), /Prices are in cents now/);

  await tab.button("More").press("Enter");
  await tab.button("Fork").press("Enter");
  await tab.lists(`Fork: ${TASK}`, TASK);
}
