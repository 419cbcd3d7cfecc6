//! Reads odt and odp.

use std::collections::HashMap;

use roxmltree::Node;

use super::{
    Marks, Part, attribute, below, heading, item, joined, name,
    numbering::{Level, List},
    parsed, table, with_margins,
};
use crate::package::Package;

/// A file can claim any number of repeated spaces or cells.
const MAX_REPEATS: usize = 100;

/// By their names.
#[derive(Default)]
struct Styles {
    marks: HashMap<String, Marks>,
    lists: HashMap<String, List>,
}

/// Which list a block is in, and how deep: 0 for none.
#[derive(Clone, Copy, Default)]
struct Nesting<'a> {
    style: &'a str,
    depth: usize,
}

pub(super) fn text(package: &mut Package) -> anyhow::Result<Vec<Part>> {
    let (content, shared) = (package.text("content.xml")?, package.text("styles.xml")?);
    let (content, shared) = (parsed(&content)?, parsed(&shared).ok());
    let mut styles = Styles::default();
    shared.iter().chain([&content]).for_each(|tree| styles.learn(tree.root()));
    let body = below(content.root(), "body").flat_map(|body| styles.plain(body)).collect();
    let margins = ["header", "footer"].map(|kind| {
        shared.iter().flat_map(|tree| below(tree.root(), kind)).map(|margin| styles.plain(margin).join(" ")).collect()
    });
    Ok(vec![Part { name: String::new(), text: with_margins(body, margins) }])
}

pub(super) fn slides(xml: &str) -> anyhow::Result<Vec<Part>> {
    let (tree, mut styles) = (parsed(xml)?, Styles::default());
    styles.learn(tree.root());
    let slide = |(page, number)| Part { name: format!("Slide {number}"), text: joined(styles.plain(page)) };
    Ok(below(tree.root(), "page").zip(1..).map(slide).collect())
}

fn repeats(node: Node, of: &str) -> usize {
    attribute(node, of).and_then(|count| count.parse().ok()).unwrap_or(1).min(MAX_REPEATS)
}

fn is_of(row: Node, own: Node) -> bool {
    row.ancestors().find(|node| name(*node) == "table") == Some(own)
}

fn marks(properties: Node) -> Marks {
    let position = attribute(properties, "text-position").unwrap_or_default();
    Marks {
        is_struck: attribute(properties, "text-line-through-style").is_some_and(|line| line != "none"),
        is_raised: position.starts_with("super") || position.starts_with(|first| ('1'..='9').contains(&first)),
        is_lowered: position.starts_with("sub") || position.starts_with('-'),
    }
}

fn level((node, place): (Node, usize)) -> Level {
    let (text, digit) = (|name| attribute(node, name).unwrap_or_default(), attribute(node, "num-format"));
    let digit = digit.and_then(|digit| digit.chars().next());
    let shown = (place + 1).saturating_sub(repeats(node, "display-levels")).max(1)..=place;
    let counts = shown.map(|place| format!("%{place}")).collect::<Vec<_>>().join(".");
    Level {
        digit: digit.unwrap_or('1'),
        start: text("start-value").parse().unwrap_or(1),
        pattern: digit.map(|_| [text("num-prefix"), &counts, text("num-suffix")].concat()).unwrap_or_default(),
    }
}

impl Styles {
    fn learn(&mut self, root: Node) {
        let named = |style: Node| attribute(style, "name").unwrap_or_default().to_owned();
        let marked = |style: Node| Some((named(style), marks(below(style, "text-properties").next()?)));
        self.marks.extend(below(root, "style").filter_map(marked));
        let list =
            |style: Node| (named(style), List::new(style.children().filter(Node::is_element).zip(1..).map(level)));
        self.lists.extend(below(root, "list-style").map(list));
    }

    fn plain(&mut self, parent: Node) -> Vec<String> {
        self.blocks(parent, Nesting::default())
    }

    fn blocks<'a>(&mut self, parent: Node<'a, '_>, nesting: Nesting<'a>) -> Vec<String> {
        let block = |node: Node<'a, '_>| match (name(node), attribute(node, "class")) {
            ("h", _) => {
                let label = self.label(node, nesting).map(|label| label + " ").unwrap_or_default();
                vec![heading(repeats(node, "outline-level"), &(label + &self.inline(node)))]
            }
            ("p", _) if nesting.depth > 0 => {
                vec![item(nesting.depth - 1, self.label(node, nesting), &self.inline(node))]
            }
            ("p", _) => vec![self.inline(node)],
            ("list", _) => self.list(node, nesting),
            ("table", _) => {
                let rows = below(node, "table-row").filter(|row| is_of(*row, node));
                vec![table(&rows.map(|row| self.cells(row)).collect::<Vec<_>>())]
            }
            ("frame", Some("title")) => vec![heading(1, &self.plain(node).join(" "))],
            ("frame", _) if let Some(picture) = picture_in(node) => vec![picture],
            ("notes", _) => {
                let notes = joined(self.plain(node));
                Vec::from_iter((!notes.is_empty()).then(|| format!("Notes: {notes}")))
            }
            ("tracked-changes", _) | ("frame", Some("page-number" | "date-time" | "footer")) => Vec::new(),
            _ => self.blocks(node, nesting),
        };
        parent.children().filter(Node::is_element).flat_map(block).collect()
    }

    fn list<'a>(&mut self, node: Node<'a, '_>, outer: Nesting<'a>) -> Vec<String> {
        let style = attribute(node, "style-name").unwrap_or(outer.style);
        let goes_on =
            attribute(node, "continue-numbering") == Some("true") || attribute(node, "continue-list").is_some();
        if outer.depth == 0 && !goes_on {
            self.lists.get_mut(style).map(List::restart);
        }
        self.blocks(node, Nesting { style, depth: outer.depth + 1 })
    }

    /// Only an item's first paragraph has one.
    fn label(&mut self, paragraph: Node, Nesting { style, depth }: Nesting) -> Option<String> {
        let item = paragraph.parent().filter(|item| name(*item) == "list-item")?;
        let own = attribute(item, "start-value").and_then(|start| start.parse().ok());
        let is_first = item.children().find(|child| matches!(name(*child), "p" | "h")) == Some(paragraph);
        self.lists.get_mut(style).filter(|_| is_first)?.next(depth.checked_sub(1)?, own)
    }

    fn cells(&mut self, row: Node) -> Vec<String> {
        let cell = |cell: Node| vec![self.plain(cell).join("\n"); repeats(cell, "number-columns-repeated")];
        row.children().filter(Node::is_element).flat_map(cell).collect()
    }

    fn inline(&mut self, parent: Node) -> String {
        let piece = |node: Node| match name(node) {
            _ if node.is_text() => node.text().unwrap_or_default().to_owned(),
            "s" => " ".repeat(repeats(node, "c")),
            "tab" => "\t".to_owned(),
            "line-break" => "\n".to_owned(),
            "a" => format!("[{}]({})", self.inline(node), attribute(node, "href").unwrap_or_default()),
            "note" => format!("[Note: {}]", self.plain(node).join(" ")),
            "annotation" => format!("[Comment: {}]", self.plain(node).join(" ")),
            "frame" if let Some(picture) = picture_in(node) => picture,
            "frame" | "custom-shape" => joined(self.plain(node)),
            _ => self.inline(node),
        };
        let text = parent.children().map(piece).collect();
        attribute(parent, "style-name")
            .and_then(|style| self.marks.get(style))
            .copied()
            .unwrap_or_default()
            .around(text)
    }
}

/// A picture that comes after something else in its frame is only a preview of that.
fn picture_in(frame: Node) -> Option<String> {
    frame.first_element_child().filter(|first| name(*first) == "image")?;
    Some(super::picture(
        frame.children().find(|child| matches!(name(*child), "desc" | "title")).and_then(|said| said.text()),
    ))
}
