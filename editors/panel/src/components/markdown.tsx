// Markdown, from tokens straight to elements. No string is ever parsed as HTML, and no image is loaded.

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChild, type JSX, h } from "preact";
import { useMemo } from "preact/hooks";
import { basename } from "../model/format";
import { CodeBlock } from "./code";
import { Icon } from "./controls";

const ENTITIES = new Map(
  Object.entries({
    amp: "&",
    lt: "<",
    gt: ">",
    quot: '"',
    apos: "'",
    nbsp: "\u00a0",
    ndash: "–",
    mdash: "—",
    hellip: "…",
    larr: "←",
    rarr: "→",
    times: "×",
    copy: "©",
  }),
);
/** In a narrow panel, a table with more columns than this is drawn as a block for each row. */
const NARROW_COLUMNS = 3;

export function Markdown({ text }: { text: string }): JSX.Element {
  // The same element again is skipped, so that only the reply that is growing costs anything.
  return useMemo(() => <div class="markdown">{parsed(text)}</div>, [text]);
}

interface TableProps {
  columns: ComponentChild[];
  /** The columns' names as plain text. */
  labels: string[];
  rows: ComponentChild[][];
}

export function Table({ columns, labels, rows }: TableProps): JSX.Element {
  // With an empty corner it compares its columns, such as models, whose names differ at the end.
  const isComparison = labels[0] === "";
  const shortLabels = isComparison ? labels.map(basename) : labels;
  return (
    <div class={isComparison || columns.length > NARROW_COLUMNS ? "table is-wide" : "table"}>
      <table>
        <thead>
          <tr>
            {columns.map((cell) => (
              <th>{cell}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {row.map((cell, index) => (
                <td data-label={shortLabels[index]}>
                  <span>{cell}</span>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** The server's sentences are plain text, but for code between backticks. */
export function Sentence({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

function parsed(text: string): ComponentChild {
  try {
    return all(Lexer.lex(text));
  } catch {
    // Nesting deep enough to overflow the stack must not take the panel down.
    return <pre>{text}</pre>;
  }
}

function all(tokens: Token[]): ComponentChild[] {
  return (tokens as MarkedToken[]).map(elementOf);
}

function elementOf(token: MarkedToken): ComponentChild {
  switch (token.type) {
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return h(`h${token.depth}`, null, all(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "code":
      return <CodeBlock text={token.text} language={token.lang?.split(/\s/)[0] ?? ""} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "list":
      return h(token.ordered ? "ol" : "ul", { start: token.start || undefined }, token.items.map(itemOf));
    case "table":
      return (
        <Table
          columns={cellsOf(token.header)}
          labels={token.header.map(({ text }) => text)}
          rows={token.rows.map(cellsOf)}
        />
      );
    case "link":
      return linkTo(token.href, all(token.tokens));
    case "image":
      return linkTo(token.href, `[image: ${token.text || token.href}]`);
    case "text":
      return token.tokens ? all(token.tokens) : token.raw.replace(/&(#?\w+);/g, decoded);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return null;
  }
}

function decoded(entity: string, name: string): string {
  const code = /^#(\d+|x[\da-f]+)$/i.test(name) ? Number(`0${name.slice(1)}`) : 0;
  return code > 0 && code <= 0x10ffff ? String.fromCodePoint(code) : (ENTITIES.get(name) ?? entity);
}

function itemOf(item: Tokens.ListItem): JSX.Element {
  return (
    <li>
      {item.task && <Icon name={item.checked ? "pass-filled" : "circle-large-outline"} />}
      {all(item.tokens)}
    </li>
  );
}

function cellsOf(row: Tokens.TableCell[]): ComponentChild[] {
  return row.map((cell) => all(cell.tokens));
}

/** Only to the web: an editor's own schemes can run commands. */
function linkTo(href: string, label: ComponentChild): ComponentChild {
  if (!/^https?:\/\//i.test(href)) return label;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {label}
    </a>
  );
}
