import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { backups } from "../launch.mjs";
import { read, signal, until } from "../support.mjs";

export async function play(editor, panel) {
  await editor.open("calc.py");
  await panel.ask("Both add and mul give wrong answers. Fix them.");
  await panel.shows("Let me look at th");
  assert.doesNotMatch(await panel.log.innerText(), /operators first/);

  // The prompt comes in the middle of a sentence, and the rest of it goes where the start did.
  await editor.keyboard.type("say ");
  signal("streamed");
  await panel.prompt.getByText("touch checked").first().waitFor();
  await editor.keyboard.type("y or 1");
  await editor.keyboard.press("Shift+Enter");
  assert.equal(await panel.draft.inputValue(), "say y or 1\n");
  await editor.goTo("Hello");
  await editor.keyboard.type("  # y 1\n");
  await editor.shows("name  # y 1\n");
  await editor.status.getByText("pairls is asking").waitFor();
  assert.ok(!existsSync("checked"));
  assert.equal(await panel.draft.inputValue(), "say y or 1\n");
  await panel.draft.fill("");
  await editor.photograph("permission");
  await panel.button("Allow").click();

  await panel.shows("Fixing both.");
  assert.ok(existsSync("checked"));
  await editor.goTo("def greet");
  await editor.keyboard.type("  # typed ");
  signal("typed");
  await editor.keyboard.type("while pairls edits", { delay: 20 });
  await panel.finishes("Both are fixed");
  await editor.hasLenses("Keep", 2);
  await editor.shows("return a + b");
  await editor.shows("return a * b");
  await editor.shows("def greet(name):  # typed while pairls edits\n");
  assert.match(await editor.ghosts(), /return a - b/);
  assert.match(read("calc.py"), /a - b/);
  await editor.photograph("review");

  // The unsaved text comes back from the editor's own backup, and its marks must come back with it.
  await until("the text is backed up", () => /a \+ b[^]*while pairls edits[^]*a \* b/.test(backups()));
  await editor.reload();
  await editor.hasLenses("Keep", 2);
  await editor.shows("return a * b");
  await panel.shows("Both are fixed");

  await editor.lenses("Keep").first().click();
  await editor.hasLenses("Revert", 1);
  await editor.lenses("Revert").click();
  await editor.shows("return a / b");
  await editor.hasLenses("Keep", 0);

  await panel.ask("Check it, then format it.");
  await panel.finishes("Formatted.");
  await editor.shows('"Hello, "');
  assert.equal(await editor.dirtyTabs.count(), 0);
  assert.doesNotMatch(await panel.log.innerText(), /reload it/);

  await panel.button("Undo").click();
  await editor.shows("'Hello, ' + name  # y 1");
  await editor.goTo("def add");
  await editor.keyboard.press("Control+S");
  await until("the undone text is saved", () => read("calc.py").includes("'Hello, '"));
  assert.match(read("calc.py"), /a \+ b[^]*# typed while pairls edits[^]*a \/ b/);
}
