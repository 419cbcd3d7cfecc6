// Nothing that is typed is dropped, and no key is stored.

import assert from "node:assert/strict";
import { read, until } from "../../vscode/support.mjs";
import { Tab } from "../tab.mjs";

const TASK = "Fix the calculator";
const KEY = "sk-0123456789abcdefghij";

export async function play(tab, server) {
  await closeTab(tab, server);
  await typeKeys(tab);
  await failCommand(tab);
  await leaveAnswer(tab);
  await amendAndReject(tab);
  await loseChat(tab, server);
}

function holds(field, text) {
  return until(`a field holds "${text}"`, async () => (await field.inputValue()) === text);
}

function stored(tab) {
  return tab.page.evaluate(() => JSON.stringify([globalThis.localStorage, globalThis.sessionStorage]));
}

async function closeTab(tab, server) {
  const other = new Tab(await tab.page.context().newPage());
  await other.visit(server.link);
  await other.draft.fill("Half a thought");
  await other.page.close();
  await tab.visit(server.link);
  await holds(tab.draft, "Half a thought");
  await tab.page.reload();
  await holds(tab.draft, "Half a thought");
}

async function typeKeys(tab) {
  await tab.draft.fill("/auth openai shapeless");
  assert.doesNotMatch(await stored(tab), /shapeless/);
  await tab.draft.fill(`Why does ${KEY} fail?`);
  assert.match(await stored(tab), /Why does \[key not kept] fail/);
}

async function failCommand(tab) {
  await tab.ask("/health is the route");
  await tab.unsent.getByText("there is no command /health").waitFor();
  await holds(tab.draft, "");
  await tab.page.reload();
  await tab.ask(TASK);
  await tab.prompt.getByText("Which one?").waitFor();
  await tab.photograph("unsent");
  await tab.button("Put it in the draft").click();
  await holds(tab.draft, "/health is the route");
  await tab.button("Stop").waitFor();
  await tab.draft.fill("");
}

async function leaveAnswer(tab) {
  const reply = tab.prompt.getByRole("textbox");
  await reply.fill("Both of");
  await tab.button("New chat").click();
  await tab.row(TASK).getByText("draft").click();
  await holds(reply, "Both of");
  await tab.page.reload();
  await holds(reply, "Both of");
  await reply.press("End");
  await tab.page.keyboard.type(" them\n");

  await tab.prompt.getByText("And the notes?").waitFor();
  assert.equal(await tab.unsent.count(), 0);
  await reply.fill("Only if they are wrong");
  await tab.button("Yes").click();
  await tab.unsent.getByText("Only if they are wrong").waitFor();
  await tab.button("Throw it away").click();
}

async function amendAndReject(tab) {
  await tab.shows("3 proposed changes");
  await tab.prompt.getByRole("textbox").fill("the notes are right");
  await tab.button("Review").click();
  // Two presses that are too slow to count as a double click.
  const reject = tab.review.getByRole("group", { name: "notes.md", exact: true }).getByLabel("Reject file");
  await reject.evaluate((button) => [button.click(), button.click()]);
  await tab.shows("2 proposed changes");

  await tab.decide("Amend", "calc.py:2");
  assert.equal(await tab.page.getByRole("alert").count(), 0);
  await tab.review.getByRole("textbox").fill("    return b + a");
  await tab.page.reload();
  await tab.button("Review").click();
  await holds(tab.review.getByRole("textbox"), "    return b + a");
  await tab.decide("Accept file", "calc.py");
  await tab.finishes("It's done & dusted.");
  assert.match(read("calc.py"), /b \+ a\n[^]*a \* b/);
  assert.equal(await tab.unsent.count(), 0);
}

async function loseChat(tab, server) {
  await tab.draft.fill("One more thing");
  await server.request("session/delete", { session: tab.chatId });
  await tab.lists("New chat");
  await holds(tab.draft, "One more thing");
  await tab.draft.fill("");
  assert.doesNotMatch(await stored(tab), /typing/);
}
