// A chat in a copy, from its start to its merge, and two models on one task.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { read } from "../../vscode/support.mjs";

const TASK = "Fix the sum";

export async function play(tab, server) {
  const bar = tab.page.getByRole("group", { name: "Copy", exact: true });
  execSync("git init -q && git add . && git -c user.name=Ada -c user.email=ada@example.invalid commit -qm Start");
  await tab.visit(server.link);
  await workAndMerge(tab, bar);
  await compare(tab, bar);
}

async function workAndMerge(tab, bar) {
  await tab.draft.fill(TASK);
  await tab.button("Work in a copy").click();
  await bar.waitFor();
  await tab.draft.press("Enter");
  await tab.finishes("It adds now.");
  await tab.row(TASK).getByText("copy").waitFor();
  assert.match(read("calc.py"), /a - b/);

  await tab.button("Review changes").click();
  await tab.wholeChange.getByText("return a + b").waitFor();
  await tab.photograph("copy");
  await tab.button("Close the whole change").click();
  await tab.button("Branch").click();
  await tab.dialog.getByRole("textbox").press("Escape");

  await tab.button("Merge").click();
  await tab.button("Keep all").click();
  await bar.waitFor({ state: "hidden" });
  await tab.row(TASK).getByText("copy").waitFor({ state: "hidden" });
  assert.match(read("calc.py"), /a \+ b/);
}

async function compare(tab, bar) {
  const rival = (name) => bar.getByRole("group", { name: "Rivals" }).getByRole("button", { name });
  await tab.ask("/compare generic_openai/scripted,generic_openai/rival Look for other faults");
  await tab.finishes("Nothing else is wrong.");
  await rival("rival").click();
  await rival("rival").and(tab.page.locator("[aria-current=true]")).waitFor();
  await tab.finishes("Nothing else is wrong.");
  await tab.button("Compare").click();
  await tab.log.getByRole("columnheader", { name: "scripted" }).waitFor();
  await tab.photograph("rivals");

  await tab.page.setViewportSize({ width: 300, height: 640 });
  await tab.chats.waitFor({ state: "hidden" });
  await tab.photograph("rivals-narrow");
  await tab.assertFits();
  assert.ok(await tab.log.locator(".table").evaluate((table) => table.scrollWidth <= table.clientWidth));

  await tab.button("Discard").click();
  await bar.waitFor({ state: "hidden" });
}
