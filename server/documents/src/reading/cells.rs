//! Reads xlsx and ods. Each value is shown as it is stored, beside its row and column.

use std::{collections::BTreeMap, io::Cursor};

use anyhow::anyhow;
use calamine::{Data, Reader, SheetType, SheetVisible};

use super::{Part, table};
use crate::sheets::column_name;

pub(super) fn sheets<'a, Book: Reader<Cursor<&'a [u8]>>>(bytes: &'a [u8]) -> anyhow::Result<Vec<Part>>
where
    Book::Error: std::fmt::Display,
{
    let damaged = |error| anyhow!("it is damaged: {error}");
    let (mut book, mut parts) = (Book::new(Cursor::new(bytes)).map_err(damaged)?, Vec::new());
    for sheet in book.sheets_metadata().to_vec().into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let mut rows = BTreeMap::<usize, BTreeMap<usize, String>>::new();
        let mut put = |start: Option<(u32, u32)>, (row, column): (usize, usize), text: String| {
            let (top, left) = start.unwrap_or_default();
            rows.entry(top as usize + row).or_default().entry(left as usize + column).or_insert(text);
        };
        let values = book.worksheet_range(&sheet.name).map_err(damaged)?;
        let filled = values.used_cells().filter(|(.., value)| **value != Data::String(String::new()));
        filled.for_each(|(row, column, value)| put(values.start(), (row, column), shown(value)));
        // A formula is shown only where the file does not have its result.
        let formulas = book.worksheet_formula(&sheet.name).unwrap_or_default();
        for (row, column, formula) in formulas.used_cells() {
            put(
                formulas.start(),
                (row, column),
                format!("[formula {}]", formula.split_once(":=").map_or(&**formula, |(_, rest)| rest)),
            );
        }
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { " (hidden)" };
        parts.push(Part { name: sheet.name + hidden, text: grid(rows) });
    }
    Ok(parts)
}

/// Empty rows and columns are left out.
fn grid(rows: BTreeMap<usize, BTreeMap<usize, String>>) -> String {
    let columns: std::collections::BTreeSet<_> = rows.values().flat_map(BTreeMap::keys).copied().collect();
    if columns.is_empty() {
        return "[This sheet is empty.]".to_owned();
    }
    let head = [String::new()].into_iter().chain(columns.iter().copied().map(column_name)).collect();
    let row = |(index, mut cells): (usize, BTreeMap<usize, String>)| {
        [(index + 1).to_string()]
            .into_iter()
            .chain(columns.iter().map(|column| cells.remove(column).unwrap_or_default()))
            .collect()
    };
    table(&[head].into_iter().chain(rows.into_iter().map(row)).collect::<Vec<_>>()).replacen("|  |", "| |", 1)
}

fn shown(value: &Data) -> String {
    match value {
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let (sign, seconds) =
                (if time.as_f64() < 0.0 { "-" } else { "" }, (time.as_f64().abs() * 86_400.0).round() as u64);
            format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}").replace(" 00:00:00", "")
        }
        Data::DateTimeIso(time) => time.replace("T00:00:00", "").replace('T', " "),
        // A spreadsheet shows 15 digits, and so hides the noise of binary fractions.
        Data::Float(number) => format!("{number:.14e}").parse::<f64>().unwrap_or(*number).to_string(),
        other => other.to_string(),
    }
}
