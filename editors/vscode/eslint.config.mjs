import js from "@eslint/js";
import typescript from "typescript-eslint";

const globals = [
  "Buffer",
  "DataTransfer",
  "ClipboardEvent",
  "File",
  "URL",
  "console",
  "fetch",
  "process",
  "setTimeout",
];

export default typescript.config(
  { ignores: ["**/dist", "**/src/protocol.ts"] },
  js.configs.recommended,
  { files: ["**/*.{mjs,cjs}"], languageOptions: { globals: Object.fromEntries(globals.map((name) => [name, false])) } },
  {
    files: ["**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "no-restricted-syntax": [
        "error",
        { selector: "[name=/^(innerHTML|outerHTML|dangerouslySetInnerHTML)$/]", message: "Text must stay text." },
      ],
    },
  },
  // The panel must also run in a plain web page.
  {
    files: ["**/src/{panel,web}/**"],
    rules: { "no-restricted-imports": ["error", { patterns: ["vscode*", "node:*"] }] },
  },
);
