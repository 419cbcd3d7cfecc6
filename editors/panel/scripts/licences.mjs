import { readFileSync, readdirSync } from "node:fs";

/** Our own licence, then that of each package that went into these results of esbuild. */
export function licencesOf(bundles) {
  const inputs = bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const packages = new Set(inputs.flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const licences = [...packages].sort().flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => /^licen[cs]e/i.test(name))
      .sort()
      .map((name) => `# ${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${name}`, "utf8")}`),
  );
  return [readFileSync(new URL("../../../LICENSE", import.meta.url), "utf8"), ...licences].join("\n\n");
}
