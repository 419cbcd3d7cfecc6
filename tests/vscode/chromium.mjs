// The machine's Chromium, which can reach nothing but this machine.

import { createRequire } from "node:module";
import { join } from "node:path";
import { find } from "./support.mjs";

const { chromium } = createRequire(join(import.meta.dirname, "../../editors/package.json"))("playwright-core");

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export function launchChromium() {
  return chromium.launch({ executablePath: find("chromium"), args: FLAGS });
}
