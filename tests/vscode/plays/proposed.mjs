import assert from "node:assert/strict";
import { read, until } from "../support.mjs";

const FILES = Array.from({ length: 20 }, (_, index) => `src/m${String(index).padStart(2, "0")}.py`);

const unchanged = () => FILES.filter((path) => read(path).startsWith("import old"));

export async function play(editor, panel) {
  await editor.open("src/m00.py");
  await panel.ask("Import new instead of old, everywhere.");
  await panel.shows("20 proposed changes");
  await editor.hasLenses("Accept", 1);
  assert.match(await editor.ghosts(), /import new/);
  await editor.shows("import old");
  assert.deepEqual(unchanged(), FILES);
  await editor.photograph("proposed");

  await editor.lenses("Reject").click();
  await panel.shows("19 proposed changes");

  await panel.button("Diff src/m02.py").click();
  await editor.tab("m02.py (proposed by pairls)").waitFor();
  await editor.shows("import new\n\nVALUE = 2");
  await editor.photograph("diff");

  await panel.button("Open src/m02.py").click();
  await editor.shows("import old\n\nVALUE = 2");
  await editor.lenses("Accept").click();
  await editor.shows("import new\n\nVALUE = 2");
  await panel.shows("18 proposed changes");

  await panel.button("Accept all").click();
  await panel.finishes("Nineteen files");
  // Only the file that was opened has a buffer to save.
  assert.deepEqual(unchanged(), ["src/m00.py", "src/m02.py"]);
  assert.deepEqual(await editor.dirtyTabs.allInnerTexts(), ["m02.py"]);
  await editor.goTo("VALUE");
  await editor.keyboard.press("Control+S");
  await until("nothing is unsaved", async () => (await editor.dirtyTabs.count()) === 0);
  assert.deepEqual(unchanged(), ["src/m00.py"]);
}
