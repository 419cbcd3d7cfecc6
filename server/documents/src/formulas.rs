//! A formula as people type it, and as a file has it.

const PREFIX: &str = "_xlfn.";
/// Functions from after 2007 are stored with a prefix. So are nearly all whose names have a dot.
const NEWER: &str = "\
    ACOT AGGREGATE ARABIC BASE BITAND BITOR BITXOR CHOOSECOLS CHOOSEROWS COMBINA CONCAT COT CSC DAYS DECIMAL DROP \
    FORMULATEXT GAMMA GAUSS HSTACK IFNA IFS ISFORMULA ISOWEEKNUM LAMBDA LET MAXIFS MINIFS NUMBERVALUE RANDARRAY RRI SEC \
    SEQUENCE SHEET SHEETS SORTBY SWITCH TAKE TEXTAFTER TEXTBEFORE TEXTJOIN TEXTSPLIT TOCOL TOROW UNICHAR UNICODE UNIQUE \
    VSTACK XLOOKUP XMATCH XOR";
const OLDER_WITH_DOTS: [&str; 4] = ["ERROR.TYPE", "ISO.CEILING", "NETWORKDAYS.INTL", "WORKDAY.INTL"];

pub(crate) fn stored(typed: &str) -> String {
    let (mut stored, mut quote) = (String::new(), None);
    for piece in
        typed.trim_start_matches('=').split_inclusive(|char: char| !char.is_alphanumeric() && !"._".contains(char))
    {
        let function = piece.strip_suffix('(').filter(|_| quote.is_none()).map(str::to_uppercase).unwrap_or_default();
        stored.push_str(match function.as_str() {
            "FILTER" | "SORT" => "_xlfn._xlws.",
            name if name.starts_with('_') || OLDER_WITH_DOTS.contains(&name) => "",
            name if name.contains('.') || NEWER.split_whitespace().any(|newer| newer == name) => PREFIX,
            _ => "",
        });
        stored.push_str(piece);
        match piece.chars().next_back() {
            last if last == quote => quote = None,
            last @ Some('"' | '\'') if quote.is_none() => quote = last,
            _ => {}
        }
    }
    stored
}

/// An ods has its dialect's name before the formula.
pub(crate) fn typed(stored: &str) -> String {
    stored.split_once(":=").map_or(stored, |(_, rest)| rest).replace(PREFIX, "").replace("_xlws.", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_newer_function_gets_the_prefix() {
        let formula = r#"CONCAT("it's IFS(", 'XOR(1)'!A1, SUM(stdev.s(A:A)))"#;
        assert_eq!(stored(formula), r#"_xlfn.CONCAT("it's IFS(", 'XOR(1)'!A1, SUM(_xlfn.stdev.s(A:A)))"#);
        assert_eq!(typed(&stored(formula)), formula);
    }
}
