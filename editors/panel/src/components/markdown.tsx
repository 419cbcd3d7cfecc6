// Markdown, from tokens straight to elements. No string is ever parsed as HTML, and no image is loaded.

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChild, type JSX, h } from "preact";
import { useMemo } from "preact/hooks";
import { CodeBlock } from "./code";
import { Icon } from "./controls";

const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&nbsp;": "\u00a0" };

export function Markdown({ text }: { text: string }): JSX.Element {
  // The same element again is skipped, so that only the reply that is growing costs anything.
  return useMemo(() => <div class="markdown">{parsed(text)}</div>, [text]);
}

export function Table({ columns, rows }: { columns: ComponentChild[]; rows: ComponentChild[][] }): JSX.Element {
  return (
    <div class="table">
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
              {row.map((cell) => (
                <td>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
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
      return <Table columns={cellsOf(token.header)} rows={token.rows.map(cellsOf)} />;
    case "link":
      return linkTo(token.href, all(token.tokens));
    case "image":
      return linkTo(token.href, `[image: ${token.text || token.href}]`);
    case "text":
      return token.tokens ? all(token.tokens) : token.raw.replace(/&\w+;/g, (entity) => ENTITIES[entity] ?? entity);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return null;
  }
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
