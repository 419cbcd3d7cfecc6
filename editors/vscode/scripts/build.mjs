// Bundles the extension and its webview into dist/, with the licences of all that went in.

import { readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const shared = { bundle: true, minify: true, metafile: true, outdir: "dist", target: "es2023" };

rmSync("dist", { recursive: true, force: true });
const bundles = await Promise.all([
  build({ ...shared, entryPoints: { extension: "src/extension.ts" }, platform: "node", external: ["vscode"] }),
  build({
    ...shared,
    entryPoints: [
      { in: "src/webview/main.ts", out: "panel" },
      { in: "src/panel/styles/panel.css", out: "panel" },
    ],
    loader: { ".ttf": "file" },
  }),
]);

const inputs = bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const packages = new Set(inputs.flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const licences = [...packages].sort().flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => /^licen[cs]e/i.test(name))
    .map((name) => `# ${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${name}`, "utf8")}`),
);
writeFileSync("dist/LICENSES.txt", [readFileSync("../../LICENSE", "utf8"), ...licences].join("\n\n"));
