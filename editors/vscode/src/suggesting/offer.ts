import type * as vscode from "vscode";
import { isSame } from "../documents";

/** The edit that the user may want to make next. */
export interface Offer {
  uri: vscode.Uri;
  range: vscode.Range;
  text: string;
}

/** Whether the cursor is on one of its lines, so that Tab takes it rather than going there. */
export function isAt({ uri, range }: Offer, { document, selection }: vscode.TextEditor): boolean {
  const { line } = selection.active;
  return isSame(document.uri, uri) && range.start.line <= line && line <= range.end.line;
}
