// Fixing and reviewing from the editor, with another extension's knowledge.

import assert from "node:assert/strict";
import { read, until } from "../support.mjs";

export const companion = "checker";
export const settings = { "editor.formatOnSave": true };

export async function play(editor, panel) {
  // The index answers the search for symbols.
  await editor.pick("#doub", "double");
  await editor.shows("def double");
  await editor.run("View: Close Editor");
  await editor.open("app.py");
  await fixProblem(editor, panel);
  await reviewByKeys(editor, panel);
}

async function fixProblem(editor, panel) {
  await editor.run("View: Toggle Secondary Side Bar Visibility");
  await editor.page.locator(".part.auxiliarybar").waitFor({ state: "hidden" });
  await editor.page.locator(".squiggly-error").waitFor();
  await editor.goTo("BUG");
  await editor.keyboard.press("Control+.");
  await editor.page.locator(".action-widget").getByText("Fix with pairls").waitFor();
  await editor.keyboard.press("Enter");
  await panel.finishes("Fixed and renamed.");
  // The panel has come back, and left the keyboard in the code.
  assert.ok(await editor.hasFocus());
  // It was saved for the command, and not formatted.
  assert.equal(read("app.py"), "from lib import twice\n\nfirst = 1\nsecond = twice(2)\nthird = 3\nprint(third)\n");
  await editor.photograph("languages");
  await panel.button("Keep all").click();
  await editor.hasLenses("Keep", 0);
}

async function reviewByKeys(editor, panel) {
  await panel.button("apply").click();
  await panel.option(/^ask/).click();
  await panel.button("ask").waitFor();

  await editor.goTo("first");
  for (const key of ["Home", "Shift+Control+End", "Control+Alt+A"]) await editor.keyboard.press(key);
  await panel.shows("app.py:3–6");
  await panel.ask("Count on to five");
  await editor.hasLenses("Accept", 2);
  await editor.inset("first = one").waitFor();
  await editor.photograph("proposals");

  await editor.lenses("Diff").first().click();
  await editor.shows("one = 1\nfirst = one\nsecond = twice(2)\nthird = 3\nfourth = 4\nfifth = 5\n");
  await editor.run("View: Close Editor");
  await editor.open("app.py");

  await editor.goTo("from lib");
  await editor.keyboard.press("Control+Alt+J");
  await editor.page.getByText("Ln 3, Col 1").waitFor();
  await editor.keyboard.press("Control+Alt+N");
  await editor.hasLenses("Accept", 1);
  await editor.keyboard.press("Control+Alt+J");
  await editor.page.getByText("Ln 6, Col 1").waitFor();
  await editor.keyboard.press("Control+Alt+Y");
  await panel.finishes("Rewritten.");
  await editor.shows("first = 1\nsecond = twice(2)\nthird = 3\nfourth = 4\nfifth = 5\n");

  await editor.keyboard.press("Control+S");
  await until("the user's own save is formatted", () => read("app.py").startsWith("# formatted\n"));
}
