// Rewriting lines in place, with no chat.

import assert from "node:assert/strict";
import { signal, until } from "../support.mjs";

export async function play(editor) {
  await editor.run("View: Toggle Secondary Side Bar Visibility");
  await editor.open("stats.py");
  await streamAndRefine(editor);
  await failStopAndRetry(editor);
  assert.ok(await editor.page.locator(".part.auxiliarybar").isHidden());
  assert.ok(await editor.page.locator(".part.panel").isHidden());
}

async function instruct(editor, instruction) {
  await editor.keyboard.press("Control+Alt+E");
  await editor.input.fill(instruction);
  await editor.keyboard.press("Enter");
}

async function streamAndRefine(editor) {
  await editor.goTo("total = 0");
  for (const key of ["Home", "Home", ...Array(4).fill("Shift+ArrowDown")]) await editor.keyboard.press(key);
  await instruct(editor, "Use sum, and refuse an empty list");
  await editor.hasLenses("Stop", 1);
  assert.equal(await editor.lenses(/Accept|Refine/).count(), 0);
  signal("streamed");
  await editor.hasLenses("Refine", 1);
  await editor.inset("the mean of nothing").waitFor();
  assert.ok(await editor.hasFocus());
  await editor.photograph("quick-edit", { x: 0, y: 35, width: 760, height: 420 });

  await instruct(editor, "Return zero instead");
  await editor.inset("return 0.0").waitFor();
  await editor.hasLenses("Accept", 1);
  await editor.keyboard.press("Control+Alt+Y");
  await editor.shows(
    "def mean(values):\n    if not values:\n        return 0.0\n    return sum(values) / len(values)\n\n",
  );
  await editor.inset("return 0.0").waitFor({ state: "hidden" });
}

async function failStopAndRetry(editor) {
  const isOffered = async () =>
    (await editor.input.isVisible()) && (await editor.input.inputValue()) === "!= instead of ==";
  await editor.goTo("== 0");
  await instruct(editor, "!= instead of ==");
  await editor.notification("could not rewrite").waitFor();
  await editor.notification("could not rewrite").getByRole("button", { name: "Try Again" }).click();
  await until("the instruction is offered again", isOffered);
  await editor.keyboard.press("Enter");

  await editor.lenses("Stop").click();
  await editor.hasLenses("Stop", 0);
  signal("stopped");
  await editor.page.getByText("pairls has left the lines as they were.").waitFor();
  await editor.goTo("== 0");
  await editor.keyboard.press("Control+Alt+E");
  await until("the stopped instruction is offered again", isOffered);
  await editor.keyboard.press("Enter");

  await editor.lenses("Accept").dblclick();
  await editor.shows("return len(values) != 0");
  await editor.hasLenses("Accept", 0);
  assert.equal(await editor.notification("").count(), 0);
}
