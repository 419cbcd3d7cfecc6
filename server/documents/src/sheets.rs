//! Writes xlsx and ods. A string is always text, whatever it looks like.

use anyhow::{Context, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::package::{Member, RELATIONS, escaped, odf_text, open_document, open_xml};

const SPREADSHEET: &str = r#"xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main""#;
/// Cells of the second style have the format "text", so that editing one does not make it a formula either.
const STYLES: &str = r#"<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills><borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="2"><xf xfId="0"/><xf numFmtId="49" xfId="0" applyNumberFormat="1"/></cellXfs>"#;
const MAX_COLUMNS: usize = 16_384;
const MAX_ROWS: usize = 1_048_576;
/// A spreadsheet keeps only this many digits of a number.
const MAX_EXACT: u64 = 999_999_999_999_999;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sheet {
    name: Option<String>,
    /// A cell is text, a number, true, false, null or {"formula": "SUM(A1:A9)"}. Text stays text.
    rows: Vec<Vec<Value>>,
}

enum Cell {
    Empty,
    Text(String),
    Number(String),
    Truth(bool),
    Formula(String),
}

impl Cell {
    fn new(value: &Value) -> anyhow::Result<Self> {
        Ok(match (value, value["formula"].as_str()) {
            (Value::Null, _) => Self::Empty,
            (Value::Bool(truth), _) => Self::Truth(*truth),
            (Value::Number(number), _)
                if number.as_i128().is_some_and(|whole| whole.unsigned_abs() > MAX_EXACT.into()) =>
            {
                Self::Text(number.to_string())
            }
            (Value::Number(number), _) => Self::Number(number.to_string()),
            (Value::String(text), _) if text.encode_utf16().count() > 32_767 => {
                bail!("a cell holds at most 32,767 characters")
            }
            (Value::String(text), _) => Self::Text(text.replace("\r\n", "\n")),
            (_, Some(formula)) => Self::Formula(crate::formulas::stored(formula)),
            _ => bail!(r#"a cell is text, a number, true, false, null or {{"formula": …}}"#),
        })
    }
}

pub(crate) fn column_name(index: usize) -> String {
    let letter = char::from(b'A' + (index % 26) as u8);
    (index / 26).checked_sub(1).map_or_else(|| letter.into(), |before| format!("{}{letter}", column_name(before)))
}

type Rows = Vec<Vec<Cell>>;

fn checked(sheets: &[Sheet]) -> anyhow::Result<Vec<(String, Rows)>> {
    let mut all = Vec::<(String, Rows)>::new();
    for (Sheet { name, rows }, number) in sheets.iter().zip(1..) {
        let name = name.clone().unwrap_or_else(|| format!("Sheet{number}"));
        let is_plain = !name.contains(|char: char| char.is_control() || "[]:*?/\\".contains(char))
            && name.trim_matches('\'') == name;
        ensure!(
            is_plain && (1..=31).contains(&name.chars().count()),
            "a sheet's name has 1 to 31 characters, and none of [ ] : * ? / \\"
        );
        ensure!(
            all.iter().all(|(earlier, _)| earlier.to_lowercase() != name.to_lowercase()),
            "two sheets are named {name}"
        );
        ensure!(
            rows.len() <= MAX_ROWS && rows.iter().all(|row| row.len() <= MAX_COLUMNS),
            "a sheet has at most {MAX_ROWS} rows and {MAX_COLUMNS} columns"
        );
        let row = |(cells, row): (&Vec<Value>, usize)| {
            let cell = |(column, value)| {
                Cell::new(value).map_err(|error| anyhow::anyhow!("{name}, {}{row}: {error}", column_name(column)))
            };
            cells.iter().enumerate().map(cell).collect()
        };
        let rows = rows.iter().zip(1..).map(row).collect::<anyhow::Result<_>>()?;
        all.push((name, rows));
    }
    Ok(all)
}

/// In characters, so that text is not cut off by its neighbour.
fn widths(rows: &Rows) -> Vec<usize> {
    let mut widths = vec![10; rows.iter().map(Vec::len).max().unwrap_or(0).max(1)];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        if let Cell::Text(text) | Cell::Number(text) = cell {
            widths[column] = widths[column].max(text.chars().count().min(60) + 2);
        }
    }
    widths
}

pub(crate) fn xlsx(sheets: &[Sheet]) -> anyhow::Result<Vec<u8>> {
    let sheets = checked(sheets)?;
    let cell = |row: usize, (column, cell): (usize, &Cell)| {
        let place = format!("{}{row}", column_name(column));
        match cell {
            Cell::Empty => String::new(),
            // `_x0041_` would be read as `A`.
            Cell::Text(text) => format!(
                r#"<c r="{place}" s="1" t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>"#,
                escaped(text).replace("_x00", "_x005F_x00")
            ),
            Cell::Number(number) => format!(r#"<c r="{place}"><v>{number}</v></c>"#),
            Cell::Truth(truth) => format!(r#"<c r="{place}" t="b"><v>{}</v></c>"#, u8::from(*truth)),
            Cell::Formula(formula) => format!(r#"<c r="{place}"><f>{}</f></c>"#, escaped(formula)),
        }
    };
    let member = |((_, rows), number): (&(String, Rows), usize)| {
        let column =
            |(width, at): (usize, usize)| format!(r#"<col min="{at}" max="{at}" width="{width}" customWidth="1"/>"#);
        let row = |(cells, row): (&Vec<Cell>, usize)| {
            format!(
                r#"<row r="{row}">{}</row>"#,
                cells.iter().enumerate().map(|one| cell(row, one)).collect::<String>()
            )
        };
        let (columns, rows): (String, String) =
            (widths(rows).into_iter().zip(1..).map(column).collect(), rows.iter().zip(1..).map(row).collect());
        let xml = format!("<worksheet {SPREADSHEET}><cols>{columns}</cols><sheetData>{rows}</sheetData></worksheet>");
        Member::new(format!("xl/worksheets/sheet{number}.xml"), "spreadsheetml.worksheet", xml)
    };
    let entry = |((name, _), number): (&(String, Rows), usize)| {
        format!(r#"<sheet name="{}" sheetId="{number}" r:id="r{number}"/>"#, escaped(name))
    };
    let entries: String = sheets.iter().zip(1..).map(entry).collect();
    let book = format!(
        r#"<workbook {SPREADSHEET} xmlns:r="{RELATIONS}"><sheets>{entries}</sheets><calcPr fullCalcOnLoad="1"/></workbook>"#
    );
    let frame = [
        Member::new("xl/workbook.xml", "spreadsheetml.sheet.main", book)
            .related("worksheet", (1..=sheets.len()).map(|number| format!("worksheets/sheet{number}.xml")))
            .related("styles", ["styles.xml"]),
        Member::new(
            "xl/styles.xml",
            "spreadsheetml.styles",
            format!("<styleSheet {SPREADSHEET}>{STYLES}</styleSheet>"),
        ),
    ];
    open_xml(frame.into_iter().chain(sheets.iter().zip(1..).map(member)).collect(), &[])
}

pub(crate) fn ods(sheets: &[Sheet]) -> anyhow::Result<Vec<u8>> {
    let cell = |cell: &Cell| match cell {
        Cell::Empty => "<table:table-cell/>".to_owned(),
        Cell::Text(text) => {
            let lines: String = text.split('\n').map(|line| format!("<text:p>{}</text:p>", odf_text(line))).collect();
            format!(r#"<table:table-cell office:value-type="string">{lines}</table:table-cell>"#)
        }
        Cell::Number(number) => format!(r#"<table:table-cell office:value-type="float" office:value="{number}"/>"#),
        Cell::Truth(truth) => {
            format!(r#"<table:table-cell office:value-type="boolean" office:boolean-value="{truth}"/>"#)
        }
        Cell::Formula(formula) => format!(r#"<table:table-cell table:formula="msoxl:={}"/>"#, escaped(formula)),
    };
    let row = |cells: &Vec<Cell>| {
        format!("<table:table-row>{}<table:table-cell/></table:table-row>", cells.iter().map(cell).collect::<String>())
    };
    let table = |(name, rows): &(String, Rows)| {
        let columns: String =
            widths(rows).iter().map(|width| format!(r#"<table:table-column table:style-name="W{width}"/>"#)).collect();
        let excels = r#"xmlns:msoxl="http://schemas.microsoft.com/office/excel/formula""#;
        format!(
            r#"<table:table table:name="{}" {excels}>{columns}{}</table:table>"#,
            escaped(name),
            rows.iter().map(row).collect::<String>()
        )
    };
    let style = |width: usize| {
        format!(
            r#"<style:style style:name="W{width}" style:family="table-column"><style:table-column-properties style:column-width="{}pt"/></style:style>"#,
            6 * width
        )
    };
    let tables: String = checked(sheets)?.iter().map(table).collect();
    open_document("spreadsheet", "", &(10..=62).map(style).collect::<String>(), &tables, &[]).context("cannot pack it")
}
