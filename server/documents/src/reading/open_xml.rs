//! Reads docx and pptx, whose paragraphs and tables have the same names.

use std::{cell::RefCell, collections::HashMap};

use anyhow::Context;
use roxmltree::Node;

use super::{
    Marks, Part, attribute, below, heading, item, joined, name,
    numbering::{Level, List},
    parsed, table, with_margins,
};
use crate::package::Package;

/// What a part refers to by id.
#[derive(Default)]
struct Shared {
    targets: HashMap<String, String>,
    /// The styles' own names, which are English in any language.
    styles: HashMap<String, String>,
    /// The list that a style puts its paragraphs in, and how deep.
    listed: HashMap<String, (String, usize)>,
    /// Several ids may go on counting one list.
    list_ids: HashMap<String, String>,
    lists: RefCell<HashMap<String, List>>,
    /// By the name of the element that refers to one, and its id.
    notes: HashMap<(String, String), String>,
}

pub(super) fn text(package: &mut Package) -> anyhow::Result<Vec<Part>> {
    let mut around = Shared { targets: targets(package, "word/document.xml")?, ..Shared::default() };
    if let Ok(tree) = parsed(&package.text("word/styles.xml")?) {
        let named =
            |style: Node| Some((attribute(style, "styleId")?.to_owned(), value_of(style, "name")?.to_lowercase()));
        around.styles = below(tree.root(), "style").filter_map(named).collect();
        let listed = |style: Node| Some((attribute(style, "styleId")?.to_owned(), place_in_list(style)?));
        around.listed = below(tree.root(), "style").filter_map(listed).collect();
    }
    if let Ok(tree) = parsed(&package.text("word/numbering.xml")?) {
        around.learn_lists(tree.root());
    }
    let mut margins = [Vec::new(), Vec::new()];
    for (texts, kind) in margins.iter_mut().zip(["header", "footer"]) {
        for target in around.targets.values().filter(|target| target.starts_with(kind)) {
            let xml = package.text(&format!("word/{target}"))?;
            texts.extend(parsed(&xml).map(|tree| around.blocks(tree.root(), false).join(" ")));
        }
    }
    for (kind, label) in [("footnote", "Note"), ("endnote", "Note"), ("comment", "Comment")] {
        let xml = package.text(&format!("word/{kind}s.xml"))?;
        for note in parsed(&xml).iter().flat_map(|tree| below(tree.root(), kind)) {
            let text = format!("[{label}: {}]", around.blocks(note, false).join(" ").trim());
            around
                .notes
                .insert((format!("{kind}Reference"), attribute(note, "id").unwrap_or_default().to_owned()), text);
        }
    }
    let xml = package.text("word/document.xml")?;
    Ok(vec![Part { name: String::new(), text: with_margins(around.blocks(parsed(&xml)?.root(), false), margins) }])
}

pub(super) fn slides(package: &mut Package) -> anyhow::Result<Vec<Part>> {
    let (order, all) = (package.text("ppt/presentation.xml")?, targets(package, "ppt/presentation.xml")?);
    let mut parts = Vec::new();
    for (entry, number) in below(parsed(&order)?.root(), "sldId").zip(1..) {
        let id = entry.attributes().find(|attribute| attribute.name() == "id" && attribute.namespace().is_some());
        let path = id
            .and_then(|id| all.get(id.value()))
            .with_context(|| format!("it is damaged: slide {number} is missing"))?;
        let in_package = |target: &str| format!("ppt/{}", target.trim_start_matches("/ppt/").trim_start_matches("../"));
        let around = Shared { targets: targets(package, &in_package(path))?, ..Shared::default() };
        let mut blocks = around.blocks(parsed(&package.text(&in_package(path))?)?.root(), false);
        if let Some(path) = around.targets.values().find(|target| target.contains("notesSlide")) {
            let notes = joined(around.blocks(parsed(&package.text(&in_package(path))?)?.root(), false));
            blocks.extend((!notes.is_empty()).then(|| format!("Notes: {}", notes.trim_start_matches("- "))));
        }
        parts.push(Part { name: format!("Slide {number}"), text: joined(blocks) });
    }
    Ok(parts)
}

fn targets(package: &mut Package, part: &str) -> anyhow::Result<HashMap<String, String>> {
    let (folder, file) = part.rsplit_once('/').unwrap_or_default();
    let xml = package.text(&format!("{folder}/_rels/{file}.rels"))?;
    let target = |node: Node| Some((attribute(node, "Id")?.to_owned(), attribute(node, "Target")?.to_owned()));
    Ok(parsed(&xml).iter().flat_map(|tree| below(tree.root(), "Relationship")).filter_map(target).collect())
}

fn value_of<'a>(node: Node<'a, '_>, property: &str) -> Option<&'a str> {
    attribute(below(node, property).next()?, "val")
}

fn place_in_list(properties: Node) -> Option<(String, usize)> {
    let depth = value_of(properties, "ilvl").and_then(|depth| depth.parse().ok()).unwrap_or(0);
    Some((value_of(properties, "numId")?.to_owned(), depth))
}

fn level(node: Node, start: Option<&str>) -> Level {
    let format = value_of(node, "numFmt").unwrap_or_default();
    let digits = [("lowerLetter", 'a'), ("upperLetter", 'A'), ("lowerRoman", 'i'), ("upperRoman", 'I')];
    Level {
        digit: digits.iter().find(|(name, _)| *name == format).map_or('1', |(_, digit)| *digit),
        start: start.or(value_of(node, "start")).and_then(|start| start.parse().ok()).unwrap_or(1),
        pattern: value_of(node, "lvlText").filter(|_| format != "none").unwrap_or_default().to_owned(),
    }
}

/// A word processor has them in elements, and a presentation in attributes.
fn marks(run: Node) -> Marks {
    let Some(own) = run.children().find(|child| name(*child) == "rPr") else { return Marks::default() };
    let is_line = |node: Node| {
        matches!(name(node), "strike" | "dstrike") && !matches!(attribute(node, "val"), Some("0" | "false"))
    };
    let shift: i32 =
        attribute(own, "baseline").or(value_of(own, "position")).and_then(|shift| shift.parse().ok()).unwrap_or(0);
    Marks {
        is_struck: own.children().any(is_line) || attribute(own, "strike").is_some_and(|line| line != "noStrike"),
        is_raised: shift > 0 || value_of(own, "vertAlign") == Some("superscript"),
        is_lowered: shift < 0 || value_of(own, "vertAlign") == Some("subscript"),
    }
}

impl Shared {
    fn learn_lists(&mut self, root: Node) {
        let rules: HashMap<_, _> =
            below(root, "abstractNum").map(|rules| (attribute(rules, "abstractNumId"), rules)).collect();
        for list in below(root, "num") {
            let (id, shared) = (attribute(list, "numId").unwrap_or_default(), value_of(list, "abstractNumId"));
            let start_of = |of: Node| {
                let own = below(list, "lvlOverride").find(|own| attribute(*own, "ilvl") == attribute(of, "ilvl"));
                value_of(own?, "startOverride")
            };
            let levels = rules.get(&shared).into_iter().flat_map(|rules| below(*rules, "lvl"));
            let restarts = value_of(list, "startOverride").is_some();
            let key = if restarts { id.to_owned() } else { format!("all of {}", shared.unwrap_or_default()) };
            self.lists.get_mut().insert(key.clone(), List::new(levels.map(|node| level(node, start_of(node)))));
            self.list_ids.insert(id.to_owned(), key);
        }
    }

    fn label(&self, properties: Node) -> Option<String> {
        let (id, depth) =
            place_in_list(properties).or_else(|| self.listed.get(value_of(properties, "pStyle")?).cloned())?;
        self.lists.borrow_mut().get_mut(self.list_ids.get(&id)?)?.next(depth, None)
    }
    fn blocks(&self, parent: Node, are_items: bool) -> Vec<String> {
        let block = |node: Node| match name(node) {
            "p" => vec![self.paragraph(node, are_items)],
            "tbl" => {
                let cells = |row: Node| {
                    row.children().filter(|cell| name(*cell) == "tc").flat_map(|cell| self.cell(cell)).collect()
                };
                vec![table(&node.children().filter(|row| name(*row) == "tr").map(cells).collect::<Vec<_>>())]
            }
            "sp" => match below(node, "ph").next().map(|role| attribute(role, "type").unwrap_or("body")) {
                Some("title" | "ctrTitle") => vec![heading(1, &self.blocks(node, false).join(" "))],
                Some("sldNum" | "dt" | "ftr" | "hdr") => Vec::new(),
                role => self.blocks(node, role == Some("body")),
            },
            "pic" => vec![described(node)],
            // It says the same again, for older programs.
            "Fallback" => Vec::new(),
            _ => self.blocks(node, are_items),
        };
        parent.children().filter(Node::is_element).flat_map(block).collect()
    }

    /// With an empty one for each further column that it spans.
    fn cell(&self, cell: Node) -> Vec<String> {
        let own = cell.first_element_child().filter(|first| name(*first) == "tcPr");
        let span = own.and_then(|own| value_of(own, "gridSpan")?.parse().ok()).unwrap_or(1);
        let mut cells = vec![String::new(); usize::clamp(span, 1, 64)];
        cells[0] = self.blocks(cell, false).join("\n");
        cells
    }

    fn paragraph(&self, node: Node, is_item: bool) -> String {
        let (text, own) = (self.inline(node), node.children().find(|child| name(*child) == "pPr"));
        let value = |property| value_of(own?, property);
        let style = value("pStyle").map(|id| self.styles.get(id).map_or(id, String::as_str)).unwrap_or_default();
        let level =
            style.strip_prefix("heading ").and_then(|level| level.parse().ok()).or((style == "title").then_some(1));
        let depth = value("ilvl").or(own.and_then(|own| attribute(own, "lvl"))).and_then(|depth| depth.parse().ok());
        let has_bullet =
            own.is_some_and(|own| own.children().any(|child| matches!(name(child), "buChar" | "buAutoNum")));
        let label = own.and_then(|own| self.label(own));
        match level {
            Some(level) => heading(level, &label.iter().fold(text, |text, label| format!("{label} {text}"))),
            None if is_item
                || label.is_some()
                || has_bullet
                || style.starts_with("list ")
                || value("numId").is_some_and(|id| id != "0") =>
            {
                item(depth.unwrap_or(0), label, &text)
            }
            None => text,
        }
    }

    fn inline(&self, parent: Node) -> String {
        let piece = |node: Node| match (name(node), attribute(node, "id").unwrap_or_default()) {
            ("t", _) => node.text().unwrap_or_default().to_owned(),
            ("tab", _) => "\t".to_owned(),
            ("br" | "cr", _) => "\n".to_owned(),
            ("noBreakHyphen", _) => "-".to_owned(),
            ("hyperlink", id) if let Some(target) = self.targets.get(id) => {
                format!("[{}]({target})", self.inline(node))
            }
            ("r", _) if node.children().any(|child| name(child) == "t") => marks(node).around(self.inline(node)),
            ("pic", _) => described(node),
            ("txbxContent", _) => joined(self.blocks(node, false)),
            ("pPr" | "rPr" | "del" | "moveFrom" | "Fallback", _) => String::new(),
            (kind, id) if kind.ends_with("Reference") => {
                self.notes.get(&(kind.to_owned(), id.to_owned())).cloned().unwrap_or_default()
            }
            _ => self.inline(node),
        };
        parent.children().filter(Node::is_element).map(piece).collect::<String>().replace("~~~~", "")
    }
}

/// Word keeps a picture's description on the drawing around it.
fn described(node: Node) -> String {
    let around = node.ancestors().find_map(|outer| outer.children().find(|child| name(*child) == "docPr"));
    super::picture(around.into_iter().chain(below(node, "cNvPr")).find_map(|names| attribute(names, "descr")))
}
