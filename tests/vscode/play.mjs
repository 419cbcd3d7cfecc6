// Acts the user's part of a story in VS Code: `node play.mjs STORY`, in the story's project.
// It needs `code-server` and `chromium` on PATH, and `npm run package` to have been run in editors.
// With PAIRLS_SCREENSHOTS set to a folder, it leaves pictures there.

import { Editor } from "./editor.mjs";
import { launch, logs } from "./launch.mjs";
import { Panel } from "./panel.mjs";

// The test kills a driver after five minutes, which would leave code-server running.
setTimeout(() => {
  throw new Error("The story took too long.");
}, 285_000).unref();

const story = process.argv[2];
const { play, ...setup } = await import(`./plays/${story}.mjs`);
const { page, close } = await launch(setup);
const editor = new Editor(page);
const panel = new Panel(page.frameLocator("iframe.webview").frameLocator("#active-frame"));
try {
  await editor.start(panel);
  await play(editor, panel);
} catch (error) {
  await editor.photograph(`${story}-failure`);
  console.error(logs());
  throw error;
} finally {
  await close();
}
