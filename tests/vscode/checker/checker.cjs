// Knows Python only as words. It reports BUG and OOPS, and falls behind for as long as a file says SLOW.

const { Diagnostic, Hover, Location, Range, TextEdit, WorkspaceEdit, languages, workspace } = require("vscode");

function rangesOf(document, pattern) {
  const rangeOf = ({ 0: text, index }) =>
    new Range(document.positionAt(index), document.positionAt(index + text.length));
  return [...document.getText().matchAll(pattern)].map(rangeOf);
}

const wordAt = (document, position) => document.getText(document.getWordRangeAtPosition(position));

async function usesOf(document, position) {
  const pattern = new RegExp(`\\b${wordAt(document, position)}\\b`, "g");
  const files = await Promise.all(["lib.py", "app.py"].map(async (name) => (await workspace.findFiles(name))[0]));
  const documents = await Promise.all(files.map((uri) => workspace.openTextDocument(uri)));
  return documents.flatMap((each) => rangesOf(each, pattern).map((range) => new Location(each.uri, range)));
}

exports.activate = () => {
  const reports = languages.createDiagnosticCollection("checker");
  const check = (document) => {
    if (document.languageId !== "python" || document.getText().includes("SLOW")) return;
    const problem = (range) => new Diagnostic(range, `${document.getText(range)} is not allowed`);
    reports.set(document.uri, rangesOf(document, /BUG|OOPS/g).map(problem));
  };
  workspace.textDocuments.forEach(check);
  workspace.onDidOpenTextDocument(check);
  workspace.onDidChangeTextDocument(({ document }) => setTimeout(check, 100, document));

  languages.registerDefinitionProvider("python", { provideDefinition: async (...at) => (await usesOf(...at))[0] });
  languages.registerReferenceProvider("python", { provideReferences: usesOf });
  languages.registerHoverProvider("python", { provideHover: (...at) => new Hover(`All about ${wordAt(...at)}`) });
  languages.registerRenameProvider("python", {
    async provideRenameEdits(document, position, name) {
      const edit = new WorkspaceEdit();
      for (const { uri, range } of await usesOf(document, position)) edit.replace(uri, range, name);
      return edit;
    },
  });
  languages.registerDocumentFormattingEditProvider("python", {
    provideDocumentFormattingEdits: (document) => [TextEdit.insert(document.positionAt(0), "# formatted\n")],
  });
};
