// Bundles the extension and its webview into dist/, with the licences of all that went in.

import { cpSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { licencesOf } from "@pairls/panel/licences";

const shared = { bundle: true, minify: true, metafile: true, outdir: "dist", target: "es2023" };

rmSync("dist", { recursive: true, force: true });
const bundles = await Promise.all([
  build({ ...shared, entryPoints: { extension: "src/extension.ts" }, platform: "node", external: ["vscode"] }),
  build({
    ...shared,
    entryPoints: [
      { in: "src/webview/main.ts", out: "panel" },
      { in: "@pairls/panel/panel.css", out: "panel" },
    ],
    loader: { ".ttf": "file" },
  }),
]);

writeFileSync("dist/LICENSES.txt", licencesOf(bundles));
// The manifest can name only files inside the extension.
cpSync(new URL(import.meta.resolve("@pairls/panel/pairls.svg")), "media/pairls.svg");
