//! Translates the indentation that a model wrote into the indentation that the file has.

/// The spaces in a tab when the matched lines do not tell.
const TAB_WIDTH: f64 = 4.0;
/// How far into a file an example of its indentation is looked for.
const SAMPLED_LINES: usize = 500;

pub(crate) fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Pairs of the model's and the file's indentation for the same line. Invariant: sorted by depth, none repeated.
pub(crate) struct IndentMap<'a> {
    pairs: Vec<(&'a str, &'a str)>,
    file_uses_tabs: bool,
}

impl<'a> IndentMap<'a> {
    /// `None` when the two nest their lines differently, for then they are not the same code.
    pub(crate) fn new(lines: impl Iterator<Item = (&'a str, &'a str)>, file: &str) -> Option<Self> {
        let mut pairs: Vec<_> = lines
            .filter(|(model, _)| !model.trim().is_empty())
            .map(|(model, file)| (indent_of(model), indent_of(file)))
            .collect();
        // Models often start quoting at a line's first word, which says nothing about its depth.
        if pairs.first().is_some_and(|first| first.0.is_empty()) && pairs[1..].iter().any(|pair| pair.0.is_empty()) {
            pairs.remove(0);
        }
        pairs.sort_by_key(|(model, file)| (width(model), width(file)));
        pairs.dedup();
        if pairs.windows(2).any(|two| two[0].0 == two[1].0 || width(two[0].1) > width(two[1].1)) {
            return None;
        }
        let deepest = pairs.last().map(|pair| pair.1).filter(|indent| !indent.is_empty());
        let sample =
            deepest.or_else(|| file.lines().take(SAMPLED_LINES).map(indent_of).find(|indent| !indent.is_empty()));
        Some(Self { pairs, file_uses_tabs: sample.is_some_and(|indent| indent.starts_with('\t')) })
    }

    pub(crate) fn reindent(&self, line: &str) -> String {
        let (indent, code) = line.split_at(indent_of(line).len());
        let nearest = self.pairs.iter().min_by_key(|(model, _)| width(model).abs_diff(width(indent)));
        let Some(&(model, file)) = nearest.filter(|_| !code.is_empty()) else {
            return code.to_owned();
        };
        let columns = (width(indent) as f64 - width(model) as f64) * self.scale();
        let (fill, count) = if self.file_uses_tabs { ("\t", columns / TAB_WIDTH) } else { (" ", columns) };
        let count = count.round() as isize;
        let kept = &file[..file.len().saturating_add_signed(count.min(0))];
        format!("{kept}{}{code}", fill.repeat(count.max(0).unsigned_abs()))
    }

    /// The file's columns for each of the model's.
    fn scale(&self) -> f64 {
        let (model, file) = match self.pairs[..] {
            [.., (model_above, file_above), (model, file)] => {
                (width(model) - width(model_above), width(file) - width(file_above))
            }
            [(model, file)] if model.starts_with('\t') != file.starts_with('\t') => (width(model), width(file)),
            _ => (0, 0),
        };
        if model == 0 || file == 0 { 1.0 } else { file as f64 / model as f64 }
    }
}

fn width(indent: &str) -> usize {
    indent.bytes().map(|byte| if byte == b'\t' { TAB_WIDTH as usize } else { 1 }).sum()
}
