// The panel: writing, reading, prompts, several chats, and what survives a crash.

import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { PIXEL, find, read, signal, until } from "../support.mjs";

// A wrapper tells which process to crash.
const wrapper = join(homedir(), "pairls-with-pid");
writeFileSync(wrapper, `#!/bin/sh\necho $$ > "$HOME/pid"\nexec '${find("pairls")}' "$@"\n`, { mode: 0o755 });

export const settings = { "pairls.path": wrapper, "workbench.colorTheme": "Light Modern" };

export async function play(editor, panel) {
  await editor.open("shapes.py");
  await writeWithAttachments(editor, panel);
  await readHostileText(editor, panel);
  await runTwoChats(editor, panel);
  await stopAndResume(panel);
  await watchCommand(editor, panel);
  await crash(editor, panel);
  await goBack(editor, panel);
}

async function writeWithAttachments(editor, panel) {
  await panel.button("scripted").waitFor();
  await panel.draft.pressSequentially("/hel");
  await panel.option("/help").waitFor();
  await editor.photograph("welcome");
  await panel.option("/help").click();
  await panel.draft.press("Enter");
  await panel.log.getByRole("cell", { name: "Start a new chat" }).waitFor();

  await panel.draft.fill("Compare with @not");
  await panel.option("@notes.md").waitFor();
  await panel.draft.press("Tab");
  assert.equal(await panel.draft.inputValue(), "Compare with @notes.md ");
  await panel.draft.evaluate((draft, encoded) => {
    const clipboardData = new DataTransfer();
    const bytes = Uint8Array.from(globalThis.atob(encoded), (byte) => byte.charCodeAt(0));
    clipboardData.items.add(new File([bytes], "pixel.png", { type: "image/png" }));
    draft.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
  }, PIXEL);
  await panel.frame.getByAltText("Image 1").waitFor();
  await panel.draft.press("Enter");
  await panel.shows("1 image attached");
}

async function readHostileText(editor, panel) {
  await panel.finishes("<b>bold</b>");
  await panel.log.getByRole("heading", { name: "Findings" }).waitFor();
  assert.equal(await panel.log.locator(".hljs-keyword").first().innerText(), "def");
  assert.match(await panel.log.innerText(), /<script>[^]*\[image: leak\] quit script[^]*\$0\.\d+/);
  assert.equal(await panel.log.locator("img, script, b, a:not([href^=http])").count(), 0);
  const policy = await panel.frame.locator("meta[http-equiv=Content-Security-Policy]").getAttribute("content");
  assert.match(policy, /^default-src 'none'; script-src 'nonce-[^ ]+';.*; img-src data:;/);
  await editor.photograph("markdown");
}

async function runTwoChats(editor, panel) {
  await panel.ask("Go on");
  await panel.shows("Which shape next?");
  await editor.run("pairls: New Chat");
  await panel.shows("Attach a file or a symbol");
  await panel.ask("Meanwhile");
  await panel.prompt.getByText("touch second").first().waitFor();

  await panel.frame.getByRole("tab", { name: "Compare with" }).click();
  await panel.button("Cube").waitFor();
  await editor.photograph("chats");
  await panel.button("Cube").click();
  await panel.prompt.getByText("touch refused").first().waitFor();
  await panel.prompt.getByRole("textbox").fill("not that one");
  await editor.keyboard.press("Enter");
  await panel.prompt.getByText("touch allowed").first().waitFor();
  await editor.goTo("perimeter");
  for (const key of ["Control+K", "y"]) await editor.keyboard.press(key);
  await panel.finishes("The first chat is done.");
  assert.deepEqual(["refused", "allowed", "second"].map(existsSync), [false, true, false]);

  await panel.frame.getByRole("tab", { name: "Meanwhile" }).click();
  await panel.button("Always allow").click();
  await panel.finishes("The second chat is done.");
  assert.doesNotMatch(await panel.log.innerText(), /first chat/);
  await panel.button("Keep all").click();
}

async function stopAndResume(panel) {
  await panel.ask("Say a lot");
  await panel.shows("A very long answe");
  await panel.button("Stop").click();
  await panel.finishes("Stopped");
  signal("stopped");
  await panel.button("Resume").click();
  await panel.finishes("Resumed after the stop.");
}

async function watchCommand(editor, panel) {
  await panel.ask("!echo $((6 * 7))nd; until [ -e ~/watched ]; do sleep 0.1; done; echo $((6 * 8))th");
  await panel.shows("42nd");
  await editor.status.getByText("pairls is working").waitFor();
  await editor.photograph("command");
  signal("watched");
  await panel.finishes("48th");
}

async function crash(editor, panel) {
  await panel.ask("One more");
  await panel.prompt.getByText("mkdir interrupted").first().waitFor();
  await panel.draft.fill("half a thought");
  process.kill(Number(read(join(homedir(), "pid"))), "SIGKILL");
  await editor.notification("pairls crashed").waitFor();
  await panel.prompt.waitFor({ state: "hidden" });
  await editor.photograph("crash");
  await editor.run("Notifications: Clear All Notifications");
  await panel.button("Resume").click();
  await panel.button("Allow").click();
  await panel.finishes("Resumed after the crash.");
  assert.equal(await panel.draft.inputValue(), "half a thought");
  assert.equal(await panel.log.getByText("The second chat is done.").count(), 1);

  await Promise.all([editor.page.waitForEvent("load"), editor.run("Developer: Reload Window")]);
  await panel.shows("Resumed after the crash.");
  await until("both chats are back", async () => (await panel.frame.getByRole("tab").count()) === 2);
}

async function goBack(editor, panel) {
  await panel.button("Close").last().click();
  await panel.shows("The first chat is done.");
  await editor.run("pairls: Past Chats");
  await panel.option("Meanwhile").click();
  await panel.shows("Resumed after the crash.");

  await panel.ask("/rewind");
  await panel.option("One more").click();
  await panel.option(/chat/i).click();
  await panel.log.getByText("Resumed after the crash.").waitFor({ state: "hidden" });
  await panel.shows("Resumed after the stop.");
}
