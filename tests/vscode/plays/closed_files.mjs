// What the model learns from the editor: TypeScript's errors in files that are not open, and the terminal's text.

import assert from "node:assert/strict";
import { read } from "../support.mjs";

export const settings = { "terminal.integrated.gpuAcceleration": "off" };

export async function play(editor, panel) {
  await breakClosedFiles(editor, panel);
  await openCheckedFile(editor, panel);
  await attachTerminal(editor, panel);
}

async function breakClosedFiles(editor, panel) {
  await editor.open("notes.md");
  await panel.ask("Make the unit price an argument.");
  await editor.goTo("Nothing else");
  await panel.finishes("The cart is broken.");
  await panel.ask("Use it, and remove the rate.");
  await editor.goTo("Nothing else");
  await panel.finishes("The import is broken too.");
  assert.deepEqual(await editor.tabs.allInnerTexts(), ["notes.md"]);
  assert.ok(await editor.hasFocus());
  assert.match(read("price.ts"), /unit: number[^]*\* unit/);
}

/** The server must hear of a file that was loaded for a check, once the user opens it. */
async function openCheckedFile(editor, panel) {
  await editor.open("cart.ts");
  await editor.goTo("total");
  await editor.keyboard.type(" // typed");
  await panel.ask("Mend the call.");
  await panel.finishes("The call is mended.");
  await editor.shows("price(2, 3) * RATE; // typed\n");
  assert.match(read("cart.ts"), /price\(2\)/);
}

async function attachTerminal(editor, panel) {
  await editor.run("Terminal: Create New Terminal");
  // The mark shows that the shell reports its commands.
  await editor.page.locator(".terminal-command-decoration").waitFor({ state: "attached" });
  await editor.keyboard.type(`node -p '"answer=" + 6 * 7'\n`);
  await editor.page.locator(".terminal-command-decoration.success").waitFor({ state: "attached" });
  await panel.ask("What does @terminal say?");

  // The second key of the chord belongs to the editor, and not to the draft.
  await editor.status.getByText("pairls is asking").waitFor();
  await editor.keyboard.type("and ");
  for (const key of ["Control+k", "y"]) await editor.keyboard.press(key);
  await panel.finishes("The terminal says 42.");
  await editor.keyboard.type("then");
  assert.equal(await panel.draft.inputValue(), "and then");
}
