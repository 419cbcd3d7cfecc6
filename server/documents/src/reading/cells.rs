//! Reads xlsx and ods. Each value is shown as it is stored, beside its row and column.

use std::{collections::BTreeMap, io::Cursor};

use anyhow::anyhow;
use calamine::{Data, Reader, SheetType, SheetVisible};

use super::{Part, table};
use crate::{formulas::typed, sheets::column_name};

/// Of one sheet. Most of a long list would be one formula, filled down.
const LISTED_FORMULAS: usize = 200;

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
        let (formulas, mut listed) = (book.worksheet_formula(&sheet.name).unwrap_or_default(), Vec::new());
        let (top, left) = formulas.start().unwrap_or_default();
        for (row, column, formula) in formulas.used_cells() {
            // It stands in the cell only where the file does not have its result.
            put(formulas.start(), (row, column), format!("[formula {}]", typed(formula)));
            listed.push(format!(
                "\n{}{} = {}",
                column_name(left as usize + column),
                top as usize + row + 1,
                typed(formula)
            ));
        }
        let listed = match listed.len() {
            0 => String::new(),
            1..=LISTED_FORMULAS => format!("\n\nFormulas:{}", listed.concat()),
            all => format!("\n\nThe first {LISTED_FORMULAS} of {all} formulas:{}", listed[..LISTED_FORMULAS].concat()),
        };
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { " (hidden)" };
        parts.push(Part { name: sheet.name + hidden, text: grid(rows) + &listed });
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
        Data::DurationIso(time) if time.contains("PT") => {
            time.replace("PT", "").replace(['H', 'M'], ":").replace('S', "")
        }
        // A spreadsheet shows 15 digits, and so hides the noise of binary fractions.
        Data::Float(number) => format!("{number:.14e}").parse::<f64>().unwrap_or(*number).to_string(),
        other => other.to_string(),
    }
}
