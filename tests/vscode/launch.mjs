// Starts code-server with the packaged extension, and opens the project in Chromium.

import { execFileSync, spawn } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { launchChromium } from "./chromium.mjs";
import { PATIENCE_MS, find, read, until } from "./support.mjs";

const EXTENSION = join(import.meta.dirname, "../../editors/vscode");

const DATA = join(homedir(), "vscode");
const EXTENSIONS = join(homedir(), "extensions");

const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.quickSuggestions": { other: "off" },
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "remote.autoForwardPorts": false,
  "telemetry.telemetryLevel": "off",
  "workbench.colorTheme": "Dark Modern",
  "workbench.startupEditor": "none",
};

const SERVER_FLAGS = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust", "--disable-proxy"];

/** Writes the `User` or `Machine` settings. VS Code notices the latter while it runs. */
export function configure(scope, settings) {
  const path = join(DATA, scope, "settings.json");
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify(settings));
}

/** `companion` names a folder here that holds a second extension. */
export async function launch({ settings, companion }) {
  const vsix = join(EXTENSION, "pairls.vsix");
  if (!existsSync(vsix)) throw new Error("Run `npm ci && npm run package` in editors first.");
  configure("User", { ...SETTINGS, ...settings });
  if (companion) cpSync(join(import.meta.dirname, companion), join(EXTENSIONS, companion), { recursive: true });

  const folders = ["--user-data-dir", DATA, "--extensions-dir", EXTENSIONS];
  // conda's code-server runs on the first Node on PATH, and needs the newer one that was installed beside it.
  const PATH = [dirname(find("code-server")), process.env.PATH].join(delimiter);
  // With no gallery it has nobody to ask about extensions. VSCODE_CLI keeps a login shell from replacing PATH.
  const env = { ...process.env, PATH, EXTENSIONS_GALLERY: "{}", VSCODE_CLI: "1" };
  execFileSync(find("code-server"), [...folders, "--install-extension", vsix], { env });
  const flags = [...folders, ...SERVER_FLAGS, "--auth", "none", "--bind-addr", "127.0.0.1:0"];
  const server = spawn(find("code-server"), flags, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  // It leads a process group, which takes in its extension host and pairls.
  process.on("exit", () => server.exitCode ?? process.kill(-server.pid, "SIGKILL"));
  let log = "";
  server.stdout.on("data", (text) => (log += text)).unref();
  server.unref();

  const browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1200, height: 720 } });
  page.setDefaultTimeout(PATIENCE_MS);
  const address = await until("code-server listens", () => log.match(/http:\/\/127\.0\.0\.1:\d+\//)?.[0]);
  await page.goto(`${address}?folder=${encodeURIComponent(process.cwd())}`);
  return { page, close: () => browser.close() };
}

/** What the extension host and the extension have logged. */
export function logs() {
  const names = readdirSync(DATA, { recursive: true }).filter((name) => /(exthost|pairls)\.log$/.test(name));
  return names.map((name) => read(join(DATA, name))).join("\n");
}

/** The unsaved text that the editor has backed up, which it does a second after the last change. */
export function backups() {
  const entries = readdirSync(join(DATA, "User"), { recursive: true, withFileTypes: true });
  const files = entries.filter(
    (entry) => entry.parentPath.includes("Backups") && entry.isFile() && !entry.name.endsWith(".vsctmp"),
  );
  return files.map((entry) => read(join(entry.parentPath, entry.name))).join("\n");
}
