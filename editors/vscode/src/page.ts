import * as vscode from "vscode";

/** The webview's document. Its policy lets nothing load but our own files and the images that the user pastes. */
export function pageFor(webview: vscode.Webview, dist: vscode.Uri): string {
  const address = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
  const nonce = crypto.randomUUID();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "img-src data:",
    "form-action 'none'",
    "base-uri 'none'",
  ];
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8" />
    <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}" />
    <link rel="stylesheet" href="${address("panel.css")}" />
  </head>
  <body>
    <div id="panel"></div>
    <script nonce="${nonce}" src="${address("panel.js")}"></script>
  </body>
</html>`;
}
