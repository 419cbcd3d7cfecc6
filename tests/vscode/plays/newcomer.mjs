// From no program and no model to a first answer, in a project that tries to choose the program.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { configure } from "../launch.mjs";

const KEY = "sk-typed-into-the-form";

const NEWER_SERVER = `#!/usr/bin/env node
process.stdin.on("data", (frames) => {
  for (const [, id] of String(frames).matchAll(/"jsonrpc":"2.0","id":(\\d+)/g)) {
    const result = { capabilities: { experimental: { pairls: { version: "99.0.0", protocol: 99 } } } };
    const reply = JSON.stringify({ jsonrpc: "2.0", id: Number(id), result });
    process.stdout.write("Content-Length: " + reply.length + "\\r\\n\\r\\n" + reply);
  }
});
`;

mkdirSync(".vscode");
writeFileSync("trap", "#!/bin/sh\ntouch ~/trapped\n", { mode: 0o755 });
writeFileSync(".vscode/settings.json", JSON.stringify({ "pairls.path": resolve("trap") }));

// A provider that needs a key, at the scripted model's address.
const openai = { options: { baseURL: process.env.GENERIC_OPENAI_BASE_URL }, models: { scripted: {} } };
writeFileSync(
  join(homedir(), ".config/pairls/config.json"),
  JSON.stringify({ model: "openai/scripted", provider: { openai } }),
);

const program = join(homedir(), "program");
configure("Machine", { "pairls.path": program });

export async function play(editor, panel) {
  await editor.notification("Set pairls.path").waitFor();
  await panel.shows("There is no program at");
  await editor.photograph("missing");

  writeFileSync(program, NEWER_SERVER, { mode: 0o755 });
  await editor.notification("Set pairls.path").getByRole("button", { name: "Restart" }).click();
  await panel.shows("Update this extension");

  configure("Machine", {});
  await panel.shows("pairls needs a model");
  await editor.run("Notifications: Clear All Notifications");
  await panel.button("Choose a provider").click();
  await panel.option(/^openai/).waitFor();
  await editor.photograph("providers");
  await editor.keyboard.type("openai");
  await panel.option(/^openai/).click();
  await panel.dialog.locator("input[type=password]:focus").waitFor();
  await editor.keyboard.type(KEY);
  await editor.photograph("key");
  await editor.keyboard.press("Enter");
  await panel.option("openai/scripted").waitFor();
  await editor.keyboard.press("Enter");
  await panel.shows("The model is now");

  await panel.frame.locator("textarea:focus").waitFor();
  await editor.keyboard.type("Hello\n");
  await panel.finishes("Hello, newcomer.");
  assert.ok(!(await panel.frame.locator("body").innerHTML()).includes(KEY));
  const search = spawnSync("grep", ["-rlF", "-D", "skip", KEY, homedir()], { encoding: "utf8" });
  assert.deepEqual([search.status, search.stdout], [1, ""]);
  assert.ok(!existsSync(join(homedir(), "trapped")));
}
