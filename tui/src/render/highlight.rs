//! Colours code. A block that is still being streamed is taken up where it was left.

use std::sync::LazyLock;

use ratatui::{style::Style, text::Span};
use syntect::{
    easy::ScopeRangeIterator,
    parsing::{ParseState, ScopeStack, SyntaxSet},
};

use super::{Theme, span};

/// Past these, code is shown plain.
const MAX_LINE_BYTES: usize = 400;
const MAX_LINES: usize = 400;
const REMEMBERED_BLOCKS: usize = 32;
/// Languages with no grammar here, and the nearest that has one.
const STAND_INS: &[(&str, &str)] = &[
    ("ts", "js"),
    ("typescript", "js"),
    ("tsx", "js"),
    ("jsx", "js"),
    ("jsonc", "json"),
    ("shell", "sh"),
    ("console", "sh"),
    ("kotlin", "java"),
    ("csharp", "cs"),
];
/// The first that starts the innermost scope with any match decides.
const COLOURS: &[(&str, Colour)] = &[
    ("comment", |theme| theme.dim),
    ("string", |theme| theme.good),
    ("markup.inserted", |theme| theme.good),
    ("markup.deleted", |theme| theme.bad),
    ("constant", |theme| theme.warning),
    ("keyword.operator", |_| Style::new()),
    ("keyword", |theme| theme.keyword),
    ("storage", |theme| theme.keyword),
    ("entity.name", |theme| theme.function),
    ("variable.function", |theme| theme.function),
    ("support", |theme| theme.function),
];

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

type Colour = fn(&Theme) -> Style;
type Coloured = Vec<Span<'static>>;

/// It serves one theme.
#[derive(Default)]
pub(crate) struct Highlighter(Vec<Block>);

struct Block {
    language: String,
    /// The whole lines that have been coloured, and the parser's state after them.
    done: String,
    lines: Vec<Coloured>,
    state: (ParseState, ScopeStack),
}

impl Highlighter {
    pub(crate) fn lines(&mut self, language: &str, code: &str, theme: &Theme) -> Vec<Coloured> {
        let known = self.0.iter().position(|block| block.language == language && code.starts_with(&block.done));
        let Some(mut block) = known.map(|at| self.0.remove(at)).or_else(|| Block::new(language)) else {
            return code.lines().map(|line| vec![span(line, Style::new())]).collect();
        };
        // The parser ends even an unfinished last line with a line break, so that one is never remembered.
        let mut fresh: Vec<_> = code[block.done.len()..].split_inclusive('\n').collect();
        let last = fresh.pop();
        for line in fresh {
            block.lines.push(colour(line, block.lines.len(), &mut block.state, theme));
            block.done.push_str(line);
        }
        let last = last.map(|line| colour(line, block.lines.len(), &mut block.state.clone(), theme));
        let lines = block.lines.iter().cloned().chain(last).collect();
        self.0.insert(0, block);
        self.0.truncate(REMEMBERED_BLOCKS);
        lines
    }
}

impl Block {
    fn new(language: &str) -> Option<Self> {
        let token = STAND_INS.iter().find(|(name, _)| *name == language).map_or(language, |(_, stand_in)| stand_in);
        let syntax =
            Some(token).filter(|token| !token.is_empty()).and_then(|token| SYNTAXES.find_syntax_by_token(token))?;
        Some(Self {
            language: language.to_owned(),
            done: String::new(),
            lines: Vec::new(),
            state: (ParseState::new(syntax), ScopeStack::new()),
        })
    }
}

fn colour(line: &str, index: usize, (parser, scopes): &mut (ParseState, ScopeStack), theme: &Theme) -> Coloured {
    let shown = |text: &str, style| span(text.trim_end_matches(['\r', '\n']), style);
    let parsed =
        (line.len() <= MAX_LINE_BYTES && index < MAX_LINES).then(|| parser.parse_line(line, &SYNTAXES).ok()).flatten();
    let Some(operations) = parsed else { return vec![shown(line, Style::new())] };
    let piece = |(range, operation): (std::ops::Range<usize>, _)| {
        let _ = scopes.apply(operation);
        let mut names = scopes.as_slice().iter().rev().map(|scope| scope.build_string());
        let colour = names.find_map(|name| COLOURS.iter().find(|(start, _)| name.starts_with(start)));
        (!range.is_empty()).then(|| shown(&line[range], colour.map_or(Style::new(), |(_, style)| style(theme))))
    };
    ScopeRangeIterator::new(&operations, line).filter_map(piece).collect()
}
