// Every key is kept while the agent edits the same file, saves it and runs commands.

import assert from "node:assert/strict";
import { configure } from "../launch.mjs";
import { read, until } from "../support.mjs";

const MAX_WORDS = 150;

export async function play(editor, panel) {
  await editor.open("notes.js");
  await typeThroughTurn(editor, panel, "first:", "Round 1 is over.");
  configure("Machine", { "files.autoSave": "afterDelay", "files.autoSaveDelay": 100, "editor.formatOnSave": true });
  await typeThroughTurn(editor, panel, "second:", "Round 2 is over.");
  assert.match(read("notes.js"), /count = 16;/);
}

async function typeThroughTurn(editor, panel, label, ending) {
  await panel.ask("Count on.");
  await editor.goTo(label);
  let typed = "";
  for (let word = 0; !(await panel.log.innerText()).includes(ending); word++) {
    assert.ok(word < MAX_WORDS, `The turn has not ended:\n${await panel.log.innerText()}`);
    const next = `-${word}`;
    await editor.keyboard.type(next, { delay: 30 });
    typed += next;
  }
  // The line is long by now, and the next one to click would be out of view.
  await editor.keyboard.press("Home");
  await editor.keyboard.press("Control+S");
  await until(`${label}${typed} is saved`, () => read("notes.js").includes(`${label}${typed}\n`));
}
