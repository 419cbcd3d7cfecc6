//! Translates the indentation that a model wrote into the indentation that the file has.

/// The columns that a tab counts for.
const TAB_WIDTH: usize = 4;
/// How far into a file its manner of indenting is looked for.
const SAMPLED_LINES: usize = 500;

pub(crate) fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// How a file indents.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    has_tabs: bool,
    has_spaces: bool,
    /// The columns of one level.
    step: usize,
}

impl Style {
    pub(crate) fn of(text: &str) -> Self {
        let indents: Vec<_> =
            text.lines().take(SAMPLED_LINES).filter(|line| !line.trim().is_empty()).map(indent_of).collect();
        let uses = |step: &usize| indents.windows(2).filter(|pair| width(pair[1]) == width(pair[0]) + step).count();
        Self {
            has_tabs: indents.iter().any(|indent| indent.starts_with('\t')),
            // One space is a block comment's alignment.
            has_spaces: indents.iter().any(|indent| indent.starts_with("  ")),
            step: [2, 3, 8, TAB_WIDTH].into_iter().max_by_key(uses).unwrap_or(TAB_WIDTH),
        }
    }

    /// New lines that are indented with spaces alone, for a file that only ever uses tabs, get tabs.
    pub(crate) fn conform(self, new: &str, starts_a_line: bool) -> String {
        let widths = || new.split('\n').skip(usize::from(!starts_a_line)).map(|line| indent_of(line).len());
        if !self.has_tabs || self.has_spaces || new.contains('\t') {
            return new.to_owned();
        }
        let step = if widths().any(|width| width % TAB_WIDTH == 2) { 2 } else { TAB_WIDTH };
        let conformed = new.split('\n').enumerate().map(|(index, line)| {
            let levels = if index > 0 || starts_a_line { indent_of(line).len() / step } else { 0 };
            "\t".repeat(levels) + &line[levels * step..]
        });
        conformed.collect::<Vec<_>>().join("\n")
    }
}

/// Pairs of the model's and the file's indentation for the same line. Invariant: sorted by depth, none repeated.
pub(crate) struct IndentMap<'a> {
    pairs: Vec<(&'a str, &'a str)>,
    uses_tabs: bool,
    /// The file's columns for each of the model's.
    scale: f64,
}

impl<'a> IndentMap<'a> {
    /// `lines` pairs each quoted line with the file's. `None` when they nest differently, for then they are other code.
    pub(crate) fn new(lines: impl Iterator<Item = (&'a str, &'a str)>, new: &[&str], style: Style) -> Option<Self> {
        let mut pairs: Vec<_> = lines
            .filter(|(model, _)| !model.trim().is_empty())
            .map(|(model, file)| (indent_of(model), indent_of(file)))
            .collect();
        // Models often start quoting at a line's first word, which says nothing about its depth.
        if let [("", first), later @ ..] = &pairs[..]
            && later.iter().any(|(model, file)| model.is_empty() || (!first.is_empty() && width(model) == width(file)))
        {
            pairs.remove(0);
        }
        pairs.sort_by_key(|(model, file)| (width(model), width(file)));
        pairs.dedup();
        if pairs.windows(2).any(|two| two[0].0 == two[1].0 || width(two[0].1) > width(two[1].1)) {
            return None;
        }
        let (model_step, file_step) = match pairs[..] {
            [.., (model_above, file_above), (model, file)] => {
                (width(model) - width(model_above), width(file) - width(file_above))
            }
            [(quoted, _)] => (step_among(new, quoted).unwrap_or(style.step), style.step),
            [] => (0, 0),
        };
        let deepest = pairs.last().map(|pair| pair.1).filter(|indent| !indent.is_empty());
        let uses_tabs = deepest.map_or(style.has_tabs && !style.has_spaces, |indent| indent.starts_with('\t'));
        Some(Self {
            pairs,
            uses_tabs,
            scale: if model_step == 0 || file_step == 0 { 1.0 } else { file_step as f64 / model_step as f64 },
        })
    }

    pub(crate) fn reindent(&self, line: &str) -> String {
        let (indent, code) = line.split_at(indent_of(line).len());
        let nearest = self.pairs.iter().min_by_key(|(model, _)| width(model).abs_diff(width(indent)));
        let Some(&(model, file)) = nearest.filter(|_| !code.is_empty()) else {
            return code.to_owned();
        };
        let columns = (width(indent) as f64 - width(model) as f64) * self.scale;
        let (fill, count) = if self.uses_tabs { ("\t", columns / TAB_WIDTH as f64) } else { (" ", columns) };
        let count = count.round() as isize;
        let kept = &file[..file.len().saturating_add_signed(count.min(0))];
        format!("{kept}{}{code}", fill.repeat(count.max(0).unsigned_abs()))
    }
}

/// The columns of one of the model's levels, if its new lines show one.
fn step_among(new: &[&str], quoted: &str) -> Option<usize> {
    let distances =
        new.iter().filter(|line| !line.trim().is_empty()).map(|line| width(indent_of(line)).abs_diff(width(quoted)));
    distances.filter(|distance| [2, TAB_WIDTH].contains(distance)).min()
}

fn width(indent: &str) -> usize {
    indent.bytes().map(|byte| if byte == b'\t' { TAB_WIDTH } else { 1 }).sum()
}
