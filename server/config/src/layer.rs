//! One source of settings, and the positions of the keys in it.

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
};

use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged};
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

const MAX_FILE_BYTES: u64 = 1024 * 1024;

/// Something wrong in the settings, shown as `file:line:column: message`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub source: String,
    /// The line and column, from 1.
    pub position: Option<(usize, usize)>,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.position {
            Some((line, column)) => write!(formatter, "{}:{line}:{column}: {}", self.source, self.message),
            None => write!(formatter, "{}: {}", self.source, self.message),
        }
    }
}

impl std::error::Error for Problem {}

impl Problem {
    pub fn in_file(path: &Path, message: impl fmt::Display) -> Self {
        Self { source: path.display().to_string(), position: None, message: message.to_string() }
    }
}

/// The way from the top of a file to one value.
#[derive(Debug, Clone, Default)]
pub(crate) struct Key(pub(crate) Vec<Step>);

#[derive(Debug, Clone)]
pub(crate) enum Step {
    Name(String),
    Index(usize),
}

impl Key {
    pub(crate) fn of(path: &serde_path_to_error::Path) -> Self {
        let steps = path.iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(Step::Index(*index)),
            Segment::Map { key } => Some(Step::Name(key.clone())),
            Segment::Enum { .. } | Segment::Unknown => None,
        });
        Self(steps.collect())
    }
    pub(crate) fn name(&self, name: &str) -> Self {
        Self([&self.0[..], &[Step::Name(name.to_owned())]].concat())
    }

    pub(crate) fn index(&self, index: usize) -> Self {
        Self([&self.0[..], &[Step::Index(index)]].concat())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(depth, step)| match step {
            Step::Name(name) if depth == 0 => write!(formatter, "{name}"),
            Step::Name(name) => write!(formatter, ".{name}"),
            Step::Index(index) => write!(formatter, "[{index}]"),
        })
    }
}

pub(crate) struct Layer {
    pub(crate) source: String,
    /// Empty when the settings did not come from a file.
    text: String,
    /// Whether `text` starts below the first step of a key.
    is_one_value: bool,
    pub(crate) is_imported: bool,
    pub(crate) values: Map<String, Value>,
    /// The folder that it was set for, if that is above the project.
    pub(crate) above: Option<PathBuf>,
    /// What its file has that pairls has no use for.
    pub(crate) unused: Vec<String>,
}

impl Layer {
    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>, Problem> {
        read_text(path)?.map(|text| Self::parse(path, text)).transpose()
    }

    /// A file that holds the value of one key.
    pub(crate) fn read_as(path: &Path, key: &str) -> Result<Option<Self>, Problem> {
        let nested = |layer: Self| Self {
            values: Map::from_iter([(key.to_owned(), layer.values.into())]),
            is_one_value: true,
            ..layer
        };
        Ok(Self::read(path)?.map(nested))
    }

    pub(crate) fn parse(path: &Path, text: String) -> Result<Self, Problem> {
        let source = path.display().to_string();
        let value = match syntax_tree(&text) {
            Ok(tree) => tree.map_or(Value::Null, Value::from),
            Err(error) => {
                let position = Some(position(&text, error.range().start));
                return Err(Problem { source, position, message: error.kind().to_string() });
            }
        };
        Self::new(source, text, value)
    }

    pub(crate) fn new(source: String, text: String, value: Value) -> Result<Self, Problem> {
        let empty = Self {
            source,
            text,
            is_one_value: false,
            is_imported: false,
            values: Map::new(),
            above: None,
            unused: Vec::new(),
        };
        match value {
            Value::Object(values) => Ok(Self { values, ..empty }),
            Value::Null => Ok(empty),
            _ => Err(empty
                .problem(&Key::default(), "the settings must be an object, such as { \"model\": \"provider/model\" }")),
        }
    }

    pub(crate) fn imported(crate::Imported { file, settings, unused }: crate::Imported) -> Result<Self, Problem> {
        Ok(Self { is_imported: true, unused, ..Self::new(file.display().to_string(), String::new(), settings)? })
    }

    pub(crate) fn problem(&self, key: &Key, message: impl Into<String>) -> Problem {
        let tree = syntax_tree(&self.text).ok().flatten();
        let position = tree.map(|tree| {
            position(
                &self.text,
                offset_of(&tree, key.0.get(usize::from(self.is_one_value)..).unwrap_or_default())
                    .unwrap_or(tree.start()),
            )
        });
        Problem { source: self.source.clone(), position, message: message.into() }
    }

    /// A warning for each key that is given twice in one object, since only the last counts.
    pub(crate) fn repeated_keys(&self) -> Vec<Problem> {
        let Ok(Some(tree)) = syntax_tree(&self.text) else { return Vec::new() };
        let (mut pending, mut problems) = (vec![&tree], Vec::new());
        while let Some(value) = pending.pop() {
            pending.extend(value.as_array().into_iter().flat_map(|array| &array.elements));
            let mut later = std::collections::HashSet::new();
            for property in value.as_object().into_iter().flat_map(|object| object.properties.iter().rev()) {
                pending.push(&property.value);
                if !later.insert(property.name.as_str()) {
                    let message = format!("`{}` is given again below, so this one is ignored", property.name.as_str());
                    let position = Some(position(&self.text, property.start()));
                    problems.push(Problem { source: self.source.clone(), position, message });
                }
            }
        }
        problems
    }
}

pub(crate) fn read_text(path: &Path) -> Result<Option<String>, Problem> {
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Ok(found) if !found.is_file() => return Err(Problem::in_file(path, "this is not a regular file")),
        Ok(found) if found.len() > MAX_FILE_BYTES => {
            return Err(Problem::in_file(path, "settings are limited to 1 MiB"));
        }
        _ => {}
    }
    let bytes = fs::read(path).map_err(|error| Problem::in_file(path, error))?;
    // This also takes off a byte order mark, and reads the UTF-16 that PowerShell saves.
    Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

pub(crate) fn parse_options() -> ParseOptions {
    ParseOptions { allow_missing_commas: false, ..ParseOptions::default() }
}

fn syntax_tree(text: &str) -> Result<Option<ast::Value<'_>>, jsonc_parser::errors::ParseError> {
    Ok(jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &parse_options())?.value)
}

fn offset_of(value: &ast::Value, steps: &[Step]) -> Option<usize> {
    let (start, inner) = match steps.first()? {
        Step::Name(name) => {
            let property = value.as_object()?.properties.iter().rfind(|property| property.name.as_str() == name)?;
            (property.start(), &property.value)
        }
        Step::Index(index) => value.as_array()?.elements.get(*index).map(|element| (element.start(), element))?,
    };
    offset_of(inner, &steps[1..]).or(Some(start))
}

fn position(text: &str, offset: usize) -> (usize, usize) {
    let before = &text[..text.floor_char_boundary(offset)];
    (before.matches('\n').count() + 1, before.chars().rev().take_while(|&char| char != '\n').count() + 1)
}
