import { escapeInvisible } from "@pairls/panel/model/format";

/** A decoration's text ends up in a CSS string, where spaces collapse and a control character could break out. */
export function drawable(line: string): string {
  return escapeInvisible(line).replaceAll("\t", "    ").replaceAll(" ", "\u00a0");
}
