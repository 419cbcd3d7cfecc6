// Acts the user's part of a story in the page of `pairls serve`: `node play.mjs STORY`, in the story's project.
// It needs `pairls` and `chromium` on PATH, and `npm ci` to have been run in editors.
// With PAIRLS_SCREENSHOTS set to a folder, it leaves pictures there.

import assert from "node:assert/strict";
import { launchChromium } from "../vscode/chromium.mjs";
import { PATIENCE_MS } from "../vscode/support.mjs";
import { Server } from "./server.mjs";
import { Tab } from "./tab.mjs";

const DESKTOP = { viewport: { width: 1280, height: 760 } };

const story = process.argv[2];
const { play, device = DESKTOP } = await import(`./plays/${story}.mjs`);
const server = new Server();
const [browser] = await Promise.all([launchChromium(), server.start()]);
const context = await browser.newContext(device);
context.setDefaultTimeout(PATIENCE_MS);
const tab = new Tab(await context.newPage());
try {
  await play(tab, server);
  assert.deepEqual(tab.faults, []);
} catch (error) {
  await tab.photograph(`${story}-failure`);
  console.error(tab.faults.join("\n"));
  throw error;
} finally {
  await browser.close();
  await server.stop();
}
