//! Jupyter notebooks, cell by cell. A change rewrites only the JSON of the cells that it concerns.

mod outputs;

use std::{ops::Range, path::Path};

use jsonc_parser::{ast, common::Ranged};
use serde::Serialize;
use serde_json::{Value, json, ser::PrettyFormatter};

use crate::{Edit, EditSet, lines, lines::Normalized};

const HEADING: &str = "# %% cell ";

pub struct Notebook<'a> {
    json: &'a str,
    /// Where the list of cells is in the JSON.
    list: Range<usize>,
    cells: Vec<Cell>,
    /// From format 4.5 on, each cell needs one. Before, none may have one.
    has_ids: bool,
}

struct Cell {
    range: Range<usize>,
    source_range: Range<usize>,
    fields: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CellKind {
    Code,
    Markdown,
    Raw,
}

#[derive(Debug, thiserror::Error)]
pub enum BadNotebook {
    #[error("it is not JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("it needs `nbformat` 4, `metadata`, and a list of `cells` that each have a `cell_type` and a `source`")]
    Shape,
    #[error("an edit must stay within cells' sources; notebook_edit adds and removes cells")]
    AcrossCells,
}

impl CellKind {
    fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Markdown => "markdown",
            Self::Raw => "raw",
        }
    }
}

impl Cell {
    fn source(&self) -> String {
        Normalized::new(&joined(&self.fields["source"])).text
    }

    fn heading(&self, index: usize) -> String {
        format!("{HEADING}{}: {}\n", index + 1, self.fields["cell_type"].as_str().unwrap_or_default())
    }
}

impl<'a> Notebook<'a> {
    /// The least that Jupyter opens.
    pub const EMPTY: &'static str =
        "{\n \"cells\": [],\n \"metadata\": {},\n \"nbformat\": 4,\n \"nbformat_minor\": 5\n}\n";

    pub fn is_named(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ipynb"))
    }

    /// `None` for any other file, and for a broken notebook, which is then plain text that can be mended.
    pub fn at(path: &Path, text: &'a str) -> Option<Self> {
        Self::is_named(path).then(|| Self::parse(text).ok()).flatten()
    }

    pub fn parse(json: &'a str) -> Result<Self, BadNotebook> {
        let strict = without_odd_numbers(json);
        let mut whole: Value = serde_json::from_str(&strict)?;
        let is_current = whole["nbformat"] == 4 && whole["metadata"].is_object();
        let has_ids = whole["nbformat_minor"].as_u64() >= Some(5);
        let tree = jsonc_parser::parse_to_ast(&strict, &Default::default(), &Default::default()).ok();
        let read = || {
            let tree = tree?.value.filter(|_| is_current)?;
            let list = tree.as_object()?.get_array("cells")?;
            let cell = |(node, fields): (&ast::Value, &mut Value)| {
                let source = &node.as_object()?.get("source").filter(|_| fields["cell_type"].is_string())?.value;
                let (range, source_range) = (node.start()..node.end(), source.start()..source.end());
                Some(Cell { range, source_range, fields: fields.take() })
            };
            let cells = list.elements.iter().zip(whole["cells"].as_array_mut()?).map(cell).collect::<Option<_>>()?;
            Some(Self { json, list: list.start()..list.end(), cells, has_ids })
        };
        read().ok_or(BadNotebook::Shape)
    }

    /// Whether each cell has all that Jupyter asks of it. We read more than it does.
    pub fn is_complete(&self) -> bool {
        self.cells.iter().all(|Cell { fields, .. }| {
            (fields["source"].is_string() || fields["source"].is_array())
                && fields["metadata"].is_object()
                && (fields["cell_type"] != "code" || fields["outputs"].is_array())
        })
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    pub fn index_of(&self, id: &str) -> Option<usize> {
        self.cells.iter().position(|cell| cell.fields["id"] == id)
    }

    /// The number of the cell that a line of [`Self::shown`] begins.
    pub fn cell_begun_by(line: &str) -> Option<usize> {
        line.strip_prefix(HEADING)?.split_once(':')?.0.parse().ok()
    }

    /// Each cell under a heading, with its outputs cut short.
    pub fn shown(&self) -> String {
        self.each_cell(|cell| outputs::shown(&cell.fields["outputs"]))
    }

    /// The plots, in base64, each with the number of its cell.
    pub fn images(&self) -> impl Iterator<Item = (usize, String)> {
        let cells = self.cells.iter().zip(1..);
        cells.flat_map(|(cell, number)| outputs::images(&cell.fields["outputs"]).map(move |image| (number, image)))
    }

    /// What [`Self::shown`] gives, less the outputs.
    pub fn sources(&self) -> String {
        self.each_cell(|_| String::new())
    }

    fn each_cell(&self, below: impl Fn(&Cell) -> String) -> String {
        let cells = self.cells.iter().enumerate();
        cells.map(|(index, cell)| format!("{}{}\n{}", cell.heading(index), cell.source(), below(cell))).collect()
    }

    /// Turns edits of [`Self::sources`] into edits of the JSON.
    pub fn edit(&self, edits: &EditSet) -> Result<EditSet, BadNotebook> {
        let edited = edits.apply(&self.sources());
        let (mut rest, mut changes) = (edited.as_str(), Vec::new());
        for (index, cell) in self.cells.iter().enumerate() {
            rest = rest.strip_prefix(&cell.heading(index)).ok_or(BadNotebook::AcrossCells)?;
            let next = self.cells.get(index + 1).map(|next| next.heading(index + 1));
            let end = next.map_or(Some(rest.len()), |next| rest.find(&next)).ok_or(BadNotebook::AcrossCells)?;
            let (source, old) = (rest[..end].strip_suffix('\n').unwrap_or(&rest[..end]), cell.source());
            if source.matches(HEADING).count() > old.matches(HEADING).count() {
                return Err(BadNotebook::AcrossCells);
            }
            changes.extend((source != old).then(|| self.new_source(cell, source)));
            rest = &rest[end..];
        }
        if rest.is_empty() { Ok(EditSet::in_order(changes)) } else { Err(BadNotebook::AcrossCells) }
    }

    /// A cell that changes its kind loses its outputs.
    pub fn replace(&self, index: usize, kind: Option<CellKind>, source: &str) -> EditSet {
        let cell = &self.cells[index];
        let Some(kind) = kind.filter(|kind| cell.fields["cell_type"] != kind.name()) else {
            return EditSet::in_order([self.new_source(cell, source)]).tightened(self.json);
        };
        let mut fields = self.new_cell(kind, source);
        for kept in ["id", "metadata"].into_iter().filter(|kept| !cell.fields[kept].is_null()) {
            fields[kept] = cell.fields[kept].clone();
        }
        EditSet::single(cell.range.clone(), self.written(&fields, self.indent_at(cell.range.start)))
    }

    pub fn insert(&self, index: usize, kind: CellKind, source: &str) -> EditSet {
        let (cell, outer) = (self.new_cell(kind, source), self.indent_at(self.list.start));
        let Some(beside) = self.cells.get(index).or(self.cells.last()) else {
            return EditSet::single(self.list.clone(), self.written(&json!([cell]), outer));
        };
        let indent = self.indent_at(beside.range.start);
        let (cell, comma) = (self.written(&cell, indent), format!(",{}{indent}", self.line_end()));
        match index < self.cells.len() {
            true => EditSet::single(beside.range.start..beside.range.start, cell + &comma),
            false => EditSet::single(beside.range.end..beside.range.end, comma + &cell),
        }
    }

    pub fn remove(&self, index: usize) -> EditSet {
        let own = &self.cells[index].range;
        match (self.cells[..index].last(), self.cells.get(index + 1)) {
            (_, Some(next)) => EditSet::single(own.start..next.range.start, ""),
            (Some(previous), None) => EditSet::single(previous.range.end..own.end, ""),
            (None, None) => EditSet::single(self.list.clone(), "[]"),
        }
    }

    fn new_source(&self, cell: &Cell, source: &str) -> Edit {
        let value = if cell.fields["source"].is_string() { source.into() } else { as_lines(source) };
        Edit::new(cell.source_range.clone(), self.written(&value, self.indent_at(cell.source_range.start)))
    }

    fn new_cell(&self, kind: CellKind, source: &str) -> Value {
        let id = (self.cells.len()..).map(|number| format!("c{number:07}")).find(|id| self.index_of(id).is_none());
        let mut cell = json!({
            "cell_type": kind.name(), "execution_count": null, "id": id, "metadata": {}, "outputs": [], "source": as_lines(source),
        });
        let is_wanted = |name: &str| match name {
            "execution_count" | "outputs" => kind == CellKind::Code,
            "id" => self.has_ids,
            _ => true,
        };
        cell.as_object_mut().into_iter().for_each(|fields| fields.retain(|name, _| is_wanted(name)));
        cell
    }

    fn indent_at(&self, offset: usize) -> &'a str {
        crate::indent::indent_of(&self.json[self.json[..offset].rfind('\n').map_or(0, |end| end + 1)..])
    }

    fn line_end(&self) -> &'a str {
        lines(self.json).next().map_or("", |line| line.ending)
    }

    /// Laid out as the rest of the file is, for a place on a line with this indentation.
    fn written(&self, value: &Value, indent: &str) -> String {
        let (step, mut bytes) = (self.indent_at(self.list.start), Vec::new());
        let mut writer =
            serde_json::Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(step.as_bytes()));
        match !step.is_empty() && value.serialize(&mut writer).is_ok() {
            true => String::from_utf8_lossy(&bytes).replace('\n', &format!("{}{indent}", self.line_end())),
            false => value.to_string(),
        }
    }
}

/// Python writes `NaN` and `Infinity` into JSON. Each becomes a zero, and every offset stays.
fn without_odd_numbers(json: &str) -> String {
    let (mut is_quoted, mut strict) = (false, String::with_capacity(json.len()));
    for part in json.split_inclusive('"') {
        match is_quoted {
            true => strict.push_str(part),
            false => strict.push_str(&part.replace("NaN", "0  ").replace("Infinity", "0       ")),
        }
        is_quoted = !is_quoted || part.bytes().rev().skip(1).take_while(|byte| *byte == b'\\').count() % 2 == 1;
    }
    strict
}

fn as_lines(source: &str) -> Value {
    Normalized::new(source).text.split_inclusive('\n').collect()
}

/// A notebook stores a text whole, or as a list of its lines.
fn joined(text: &Value) -> String {
    text.as_array().map_or(std::slice::from_ref(text), Vec::as_slice).iter().filter_map(Value::as_str).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Replacement;

    const JSON: &str = r#"{
 "cells": [
  {
   "cell_type": "code",
   "metadata": { "scale": 1.50, "\"NaN\\": [NaN, -Infinity] },
   "outputs": [{ "output_type": "stream", "text": ["size = 1\n"] }, { "data": { "image/png": "AA\n", "text/plain": "<Figure>" } }],
   "source": [
    "size = 1"
   ]
  },
  { "cell_type": "markdown", "metadata": {}, "source": "Caf\u00e9" }
 ],
 "metadata": {}, "nbformat": 4, "nbformat_minor": 4
}"#;

    fn edited(old: &str, new: &str) -> Result<String, BadNotebook> {
        let notebook = Notebook::parse(JSON)?;
        Ok(notebook.edit(&Replacement::new(old, new).find(&notebook.sources()).unwrap())?.apply(JSON))
    }

    #[test]
    fn cells_are_shown_with_their_outputs() {
        let notebook = Notebook::parse(JSON).unwrap();
        let expected =
            "# %% cell 1: code\nsize = 1\n#> size = 1\n#> [an image] <Figure>\n# %% cell 2: markdown\nCafé\n";
        assert_eq!(notebook.shown(), expected);
        assert_eq!(notebook.images().collect::<Vec<_>>(), [(1, "AA".to_owned())]);
    }

    #[test]
    fn an_edit_changes_no_byte_outside_its_cells_source() {
        let source = "    \"size = \\\"big\\\"\\n\",\n    \"shape = 2\"\n";
        assert_eq!(
            edited("size = 1", "size = \"big\"\nshape = 2").unwrap(),
            JSON.replace("    \"size = 1\"\n", source)
        );
        assert!(edited("# %% cell 2: markdown\n", "").is_err());
        assert!(edited("Café", "Café\n# %% cell 3: code\nx").is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_run_of_changes_leaves_a_notebook_with_those_cells(
            steps in prop::collection::vec((0..3, 0..4usize, "[a\"\\\\é\n]{0,5}"), 1..8),
            start in prop::sample::select(vec![JSON.to_owned(), JSON.replace('\n', ""), JSON.replace('\n', "\r\n"), Notebook::EMPTY.to_owned()]),
        ) {
            let sources = |json: &str| Notebook::parse(json).unwrap().cells.iter().map(Cell::source).collect::<Vec<_>>();
            let (mut expected, mut json) = (sources(&start), start);
            for (action, index, source) in steps {
                let notebook = Notebook::parse(&json).unwrap();
                let edits = if action == 0 || index >= expected.len() {
                    expected.insert(index.min(expected.len()), source.clone());
                    notebook.insert(index, CellKind::Code, &source)
                } else if action == 1 {
                    expected[index].clone_from(&source);
                    notebook.replace(index, Some(CellKind::Code), &source)
                } else {
                    expected.remove(index);
                    notebook.remove(index)
                };
                json = edits.apply(&json);
                prop_assert_eq!(&sources(&json), &expected);
            }
        }
    }
}
