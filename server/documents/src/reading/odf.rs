//! Reads odt and odp.

use roxmltree::Node;

use super::{Part, attribute, below, heading, item, joined, name, parsed, table};

/// A file can claim any number of repeated spaces or cells.
const MAX_REPEATS: usize = 100;

pub(super) fn text(xml: &str) -> anyhow::Result<Vec<Part>> {
    let tree = parsed(xml)?;
    Ok(vec![Part {
        name: String::new(),
        text: joined(below(tree.root(), "body").flat_map(|body| blocks(body, 0)).collect()),
    }])
}

pub(super) fn slides(xml: &str) -> anyhow::Result<Vec<Part>> {
    let slide = |(page, number)| Part { name: format!("Slide {number}"), text: joined(blocks(page, 0)) };
    Ok(below(parsed(xml)?.root(), "page").zip(1..).map(slide).collect())
}

fn repeats(node: Node, of: &str) -> usize {
    attribute(node, of).and_then(|count| count.parse().ok()).unwrap_or(1).min(MAX_REPEATS)
}

/// `lists` is how many it is in.
fn blocks(parent: Node, lists: usize) -> Vec<String> {
    let block = |node: Node| match (name(node), attribute(node, "class")) {
        ("h", _) => vec![heading(repeats(node, "outline-level"), &inline(node))],
        ("p", _) if lists > 0 => vec![item(lists - 1, &inline(node))],
        ("p", _) => vec![inline(node)],
        ("list", _) => blocks(node, lists + 1),
        ("table", _) => {
            vec![table(&below(node, "table-row").filter(|row| is_of(*row, node)).map(cells).collect::<Vec<_>>())]
        }
        ("frame", Some("title")) => vec![heading(1, &blocks(node, 0).join(" "))],
        ("notes", _) => Some(joined(blocks(node, 0)))
            .filter(|notes| !notes.is_empty())
            .map(|notes| format!("Notes: {notes}"))
            .into_iter()
            .collect(),
        ("tracked-changes", _) | ("frame", Some("page-number" | "date-time" | "footer")) => Vec::new(),
        _ => blocks(node, lists),
    };
    parent.children().filter(Node::is_element).flat_map(block).collect()
}

fn is_of(row: Node, own: Node) -> bool {
    row.ancestors().find(|node| name(*node) == "table") == Some(own)
}

fn cells(row: Node) -> Vec<String> {
    let cell = |cell: Node| vec![blocks(cell, 0).join("\n"); repeats(cell, "number-columns-repeated")];
    row.children().filter(Node::is_element).flat_map(cell).collect()
}

fn inline(parent: Node) -> String {
    let piece = |node: Node| match name(node) {
        _ if node.is_text() => node.text().unwrap_or_default().to_owned(),
        "s" => " ".repeat(repeats(node, "c")),
        "tab" => "\t".to_owned(),
        "line-break" => "\n".to_owned(),
        "a" => format!("[{}]({})", inline(node), attribute(node, "href").unwrap_or_default()),
        "note" => format!("[Note: {}]", blocks(node, 0).join(" ")),
        "annotation" => format!("[Comment: {}]", blocks(node, 0).join(" ")),
        "frame" | "custom-shape" => joined(blocks(node, 0)),
        _ => inline(node),
    };
    parent.children().map(piece).collect()
}
