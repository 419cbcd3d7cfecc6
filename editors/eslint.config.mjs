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

const ACROSS_PACKAGES = {
  regex: "^(pairls|@pairls/web)(/|$)|\\.\\./(panel|vscode|web)/",
  message: "Only the panel is shared, and it is imported as @pairls/panel.",
};
const NOT_IN_BROWSERS = { regex: "^(vscode|node:)", message: "This code must run in a plain web page." };

const forbidImports = (...patterns) => ({ "no-restricted-imports": ["error", { patterns }] });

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
  { files: ["**/vscode/src/**"], rules: forbidImports(ACROSS_PACKAGES) },
  { files: ["**/{panel,web}/src/**"], rules: forbidImports(ACROSS_PACKAGES, NOT_IN_BROWSERS) },
);
