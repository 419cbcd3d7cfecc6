// Ghost text and next edits.

import assert from "node:assert/strict";
import { until } from "../support.mjs";

export const settings = { "editor.autoClosingBrackets": "never" };

export async function play(editor) {
  await editor.open("shapes.py");
  await followRename(editor);
  await takeGhostText(editor);
}

async function pressAt(editor, hint, key) {
  await until(`the editor says "${hint}"`, async () => (await editor.ghosts()).includes(hint));
  await editor.keyboard.press(key);
}

async function followRename(editor) {
  await editor.goTo("def area");
  for (let step = 0; step < "(side):".length; step++) await editor.keyboard.press("ArrowLeft");
  await editor.keyboard.type("_of");
  await until("an edit is offered", async () => (await editor.ghosts()).includes("area_of"));
  await editor.photograph("next-edit", { x: 0, y: 35, width: 760, height: 250 });
  for (const place of ["line 6", "line 9", "report.py:1"]) {
    await pressAt(editor, `Tab to edit ${place}`, "Tab");
    await pressAt(editor, "Tab to accept", "Tab");
  }
  await editor.shows("from shapes import area_of\n");

  // The suggestion menu has the keys first.
  await pressAt(editor, "Tab to edit line 3", "Control+Space");
  await editor.page.locator(".suggest-widget.visible").waitFor();
  await editor.keyboard.press("Escape");
  await editor.page.locator(".suggest-widget.visible").waitFor({ state: "hidden" });
  await pressAt(editor, "Tab to edit line 3", "Escape");
  await until("the offer has gone", async () => !(await editor.ghosts()).includes("Tab"));
  await editor.keyboard.press("Control+End");
  await editor.keyboard.press("Tab");
  await editor.shows("print(area(2))\nprint(area(3))\n    ");
  await editor.open("shapes.py");
  await editor.shows("return area_of(side) * side\n\n\nprint(area_of(1))");
}

async function takeGhostText(editor) {
  const textOf = async (selector) => (await editor.page.locator(selector).allInnerTexts()).join("");
  const suggested = async () => (await textOf(".ghost-text-decoration")) + (await textOf(".ghost-text"));
  await editor.goTo("print");
  await editor.keyboard.type("\ndef half(");
  await until("there is ghost text", async () => (await suggested()).startsWith("whole"));
  await editor.photograph("ghost-text");
  await editor.keyboard.type("wh");
  await until("it is typed through", async () => (await suggested()).startsWith("ole"));
  await editor.keyboard.press("Control+ArrowRight");
  await until("a word is taken", async () => (await suggested()).startsWith(","));
  await editor.keyboard.press("Control+ArrowDown");
  await until("a line is taken", async () => /^\s*share/.test(await suggested()));
  // VS Code spends a Tab on the indentation first.
  await editor.keyboard.press("Tab");
  await until("it is indented", async () => (await suggested()).startsWith("share"));
  await editor.keyboard.press("Tab");
  await until("all is taken", async () => (await suggested()) === "");
  assert.match(await editor.text(), /def half\(whole, parts\):\n {4}share = whole \/ parts\n {4}return share/);
}
