// Writes src/protocol.ts from the protocol's JSON Schema.

import { readFileSync, writeFileSync } from "node:fs";

const schema = JSON.parse(readFileSync(new URL("../../../protocol/schema.json", import.meta.url), "utf8"));

const comment = ({ description }) => (description ? `/** ${description.replaceAll("*/", "*\\/")} */\n` : "");
const union = (types) => `(${types.join(" | ")})`;

/** A schema's keywords all hold at once, so its type is their intersection. */
function typeOf(node) {
  if (node.const !== undefined || node.enum) {
    return union((node.enum ?? [node.const]).map((value) => JSON.stringify(value)));
  }
  const parts = [
    node.$ref?.split("/").at(-1),
    node.type && union([node.type].flat().map((name) => named(name, node))),
    (node.oneOf ?? node.anyOf) && union((node.oneOf ?? node.anyOf).map(typeOf)),
    ...(node.allOf ?? []).map(typeOf),
  ];
  return parts.filter(Boolean).join(" & ") || "unknown";
}

function named(type, node) {
  if (type === "integer") return "number";
  if (type === "array") return `Array<${typeOf(node.items ?? true)}>`;
  if (type !== "object") return type;
  if (!node.properties) return `Record<string, ${typeOf(node.additionalProperties ?? true)}>`;
  const field = ([name, value]) =>
    `${comment(value)}${name}${node.required?.includes(name) ? "" : "?"}: ${typeOf(value)};\n`;
  return `{\n${Object.entries(node.properties).map(field).join("")}}`;
}

function methods(name, all) {
  const row = ([method, { params, result }]) =>
    `"${method}": { params: ${typeOf(params)}; result: ${typeOf(result)} };`;
  return `export interface ${name} {\n${Object.entries(all).map(row).join("\n")}\n}`;
}

const declarations = [
  "// Generated from protocol/schema.json by scripts/generate.mjs.",
  `export const PROTOCOL = ${schema.protocol};`,
  methods("Methods", schema.methods),
  methods("EditorMethods", schema.editor.methods),
  ...Object.entries(schema.$defs).map(([name, node]) => `${comment(node)}export type ${name} = ${typeOf(node)};`),
];
writeFileSync(new URL("../src/protocol.ts", import.meta.url), `${declarations.join("\n\n")}\n`);
