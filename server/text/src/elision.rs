//! Catches a model that drops code and leaves a comment saying that the code is still there.

use crate::{EditSet, lines};

/// Fewer lost lines than this may well be meant.
const SUSPECT_LOSS: usize = 10;
const COMMENT_STARTS: &[&str] = &["//", "#", "/*", "*", "<!--", "--", ";", "%", "{/*", "(*", "[", "(", "...", "…"];
/// Where this many go, a comment that is left last in their place is suspect, whatever it says.
const GRAVE_LOSS: usize = 20;
/// Those of [`COMMENT_STARTS`] that start no line of code or prose.
const SURE_STARTS: &[&str] = &["//", "# ", "/*", "<!--", "-- ", "{/*", "(*"];
/// How the languages that models write most say "the rest" and "unchanged".
const PHRASES: &str = "\
    rest of|the rest|remaining|unchanged|existing code|existing content|previous code|same as before|as before|\
    stays the same|remains the same|remain the same|omitted|for brevity|no changes|truncated|\
    其余|其餘|其他代码|不变|不變|省略|同上|残り|変更なし|そのまま|以下同|以下略|既存のコード|나머지|생략|기존 코드|변경 없|동일|\
    остальн|без изменений|решта|без змін|unverändert|restliche|rest des|rest bleibt|wie zuvor|inchangé|reste du|le reste|\
    resto d|el resto|o resto|il resto|restante|sin cambios|inalterad|sem altera|invariat|ongewijzigd|rest van|reszta|\
    bez zmian|geri kalan|değişmedi|còn lại|giữ nguyên|sisa kode|tidak berubah|باقي|بقية|دون تغيير|बाकी|अपरिवर्तित";

/// The line of `new` that stands in for lines of `old`, if there is one.
pub fn elision<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    if lines(old).count() < lines(new).count() + SUSPECT_LOSS {
        return None;
    }
    let added = EditSet::by_line(new, old).into_iter().flat_map(|edit| lines(&new[edit.range]));
    added.map(|line| line.content.trim()).find(|line| is_placeholder(line) && !old.contains(line))
}

fn is_placeholder(line: &str) -> bool {
    let Some(start) = COMMENT_STARTS.iter().find(|start| line.starts_with(**start)) else { return false };
    let comment = line[start.len()..].trim_start().to_lowercase();
    comment.starts_with("...") || comment.starts_with('…') || PHRASES.split('|').any(|phrase| comment.contains(phrase))
}

/// A new comment that stands where many lines of `old` were. This needs no words, so it holds in any language.
pub fn comment_for_code<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    EditSet::by_line(new, old).into_iter().find_map(|edit| {
        let written: Vec<_> = lines(&new[edit.range]).map(|line| line.content.trim()).collect();
        let last = written.iter().rfind(|line| line.contains(char::is_alphabetic))?;
        let is_new_comment = SURE_STARTS.iter().any(|start| last.starts_with(start)) && !old.contains(last);
        let is_lost = lines(&edit.text).count() >= written.len() + GRAVE_LOSS;
        (is_lost && is_new_comment && lines(old).count() >= lines(new).count() + GRAVE_LOSS).then_some(*last)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placeholder_counts_only_where_lines_were_lost() {
        let old: String = (0..300).map(|number| format!("line {number}\n")).collect();
        for placeholder in [
            "// The rest is unchanged.",
            "# ...",
            "<!-- existing code -->",
            "... (remaining functions)",
            "// 其余代码保持不变",
            "# Остальное без изменений",
        ] {
            assert_eq!(elision(&old, &format!("line 0\n  {placeholder}\n")), Some(placeholder));
            assert_eq!(elision(&old, &format!("{placeholder}\n{old}")), None);
        }
        assert_eq!(elision(&old, "// A shorter way.\nlet remaining = 0;\n"), None);
    }

    #[test]
    fn a_comment_in_place_of_code_is_found_without_its_words() {
        let old: String = (0..300).map(|number| format!("line {number}\n")).collect();
        assert_eq!(comment_for_code(&old, "line 0\nfirst()\n// loput ennallaan\n}\n"), Some("// loput ennallaan"));
        assert_eq!(comment_for_code(&old, "// Lyhyempi tapa.\nall()\n"), None);
    }
}
