//! Catches a model that drops code and leaves a comment saying that the code is still there.

use crate::{EditSet, lines};

/// Fewer lost lines than this may well be meant.
const SUSPECT_LOSS: usize = 10;
const COMMENT_STARTS: &[&str] =
    &["//", "#", "/*", "*", "<!--", "--", ";", "%", "{/*", "(*", "[", "(", "（", "\"\"\"", "...", "…"];
/// Where this many go, a comment that is left last in their place is suspect, whatever it says.
const GRAVE_LOSS: usize = 20;
/// Those of [`COMMENT_STARTS`] that start no line of code or prose.
const SURE_STARTS: &[&str] = &["//", "# ", "/*", "<!--", "-- ", "{/*", "(*"];
/// How the languages that models write most say "the rest".
const REST: &str = "\
    rest of|the rest|remaining|其余|其餘|其他代码|残り|나머지|остальн|решта|restliche|rest des|reste du|le reste|resto d|\
    el resto|o resto|il resto|restante|rest van|reszta|geri kalan|còn lại|sisa kode|باقي|بقية|बाकी";
/// And how they say that it is as it was.
const UNCHANGED: &str = "\
    unchanged|existing code|existing content|previous code|as before|stays the same|remains the same|remain the same|\
    omitted|for brevity|no changes|truncated|不变|不變|省略|同上|変更なし|そのまま|以下同|以下略|既存のコード|생략|기존 코드|\
    변경 없|동일|без изменений|без змін|unverändert|rest bleibt|wie zuvor|inchangé|sin cambios|inalterad|sem altera|\
    invariat|ongewijzigd|bez zmian|değişmedi|giữ nguyên|tidak berubah|دون تغيير|अपरिवर्तित";

/// The line of `new` that stands in for lines of `old`, if there is one.
pub fn elision<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    if lines(old).count() < lines(new).count() + SUSPECT_LOSS {
        return None;
    }
    EditSet::by_line(new, old).into_iter().find_map(|edit| {
        let written: Vec<_> = lines(&new[edit.range]).map(|line| line.content.trim()).collect();
        let last = written.iter().rposition(|line| line.contains(char::is_alphabetic));
        let mut numbered = written.into_iter().enumerate();
        numbered.find(|(at, line)| is_placeholder(line, Some(*at) >= last) && !old.contains(line)).map(|(_, line)| line)
    })
}

/// A comment that speaks of "the rest", with code below it, is about that code.
fn is_placeholder(line: &str, is_last: bool) -> bool {
    let line = line.to_lowercase();
    let says = |text: &str, phrases: &str| phrases.split('|').any(|phrase| text.contains(phrase));
    let comment = COMMENT_STARTS.iter().find_map(|start| line.strip_prefix(start)).map(str::trim_start);
    let is_suspect = |comment: &str| {
        comment.starts_with("...")
            || comment.starts_with('…')
            || says(comment, UNCHANGED)
            || (is_last && says(comment, REST))
    };
    let after_code = [" //", " # ", " /*"].iter().find_map(|start| Some(line.split_once(start)?.1));
    comment.is_some_and(is_suspect)
        || after_code.is_some_and(|comment| is_last && says(comment, UNCHANGED))
        || (says(&line, REST) && says(&line, UNCHANGED))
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
            "step(0); // ... rest of the code unchanged",
            "\"\"\"Same as before\"\"\"",
            "The rest of the document is unchanged.",
            "（以下内容保持不变）",
        ] {
            assert_eq!(elision(&old, &format!("line 0\n  {placeholder}\n")), Some(placeholder));
            assert_eq!(elision(&old, &format!("{placeholder}\n{old}")), None);
        }
        assert_eq!(elision(&old, "// Runs the remaining steps.\nlet remaining = 0;\nThe API is unchanged.\n"), None);
    }

    #[test]
    fn a_comment_in_place_of_code_is_found_without_its_words() {
        let old: String = (0..300).map(|number| format!("line {number}\n")).collect();
        assert_eq!(comment_for_code(&old, "line 0\nfirst()\n// loput ennallaan\n}\n"), Some("// loput ennallaan"));
        assert_eq!(comment_for_code(&old, "// Lyhyempi tapa.\nall()\n"), None);
    }
}
