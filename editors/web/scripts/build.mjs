// Writes the page of `pairls serve` as one file. With --check, it fails if that file is stale.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { build } from "esbuild";
import { licencesOf } from "@pairls/panel/licences";

const PAGE = "../../assets/web/index.html";

const bundle = await build({
  entryPoints: ["src/main.tsx", "src/styles/page.css"],
  bundle: true,
  minify: true,
  metafile: true,
  write: false,
  outdir: "dist",
  format: "iife",
  legalComments: "none",
  target: ["chrome111", "firefox121", "safari16.4"],
  loader: { ".ttf": "dataurl", ".svg": "dataurl" },
});

const output = (ending) => bundle.outputFiles.find(({ path }) => path.endsWith(ending)).text.trim();
const hashOf = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

// After `<!--` and `<script`, which the Markdown parser's patterns hold, HTML would not end the script at its end tag.
const script = output(".js").replaceAll("<!--", "<!\\x2d-");
const style = output(".css");
const icon = readFileSync(new URL(import.meta.resolve("@pairls/panel/pairls.svg")), "utf8").replace(
  "currentColor",
  "#3b82f6",
);
const licences = licencesOf([bundle]).replaceAll("\r", "").replace(/--!?>/g, "");
const policy = [
  "default-src 'none'",
  `script-src ${hashOf(script)}`,
  `style-src ${hashOf(style)}`,
  "connect-src 'self'",
  "img-src data: blob:",
  "font-src data:",
  "form-action 'none'",
  "base-uri 'none'",
];

const page = `<!doctype html>
<!-- Generated from editors/web by \`npm run build:web\`. The licences are at the end. -->
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">
<meta name="color-scheme" content="light dark">
<meta name="referrer" content="no-referrer">
<title>pairls</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(icon)}">
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<div id="panel"></div>
<script>${script}</script>
</body>
</html>
<!--
${licences}
-->
`;

if (!process.argv.includes("--check")) {
  mkdirSync(dirname(PAGE), { recursive: true });
  writeFileSync(PAGE, page);
} else if (!existsSync(PAGE) || readFileSync(PAGE, "utf8") !== page) {
  console.error("assets/web/index.html is stale. Run `npm run build:web` in editors, and commit it.");
  process.exitCode = 1;
}
