//! The languages that are parsed. A new one is a row here and a query in `assets/queries`.

use std::{
    path::Path,
    sync::{LazyLock, OnceLock},
};

use regex::Regex;
use tree_sitter::{Parser, Query, Tree};

use crate::mending::mended;

/// Code whose lines are longer than this on average is taken for minified, unless there is little of it.
const MINIFIED_LINE_BYTES: usize = 500;

pub struct Language {
    pub name: &'static str,
    /// Extensions, with their dot, and whole file names.
    files: &'static str,
    grammar: fn() -> tree_sitter::Language,
    /// Joined, for a language that extends another.
    pub(crate) queries: &'static [&'static str],
    pub(crate) imports: ImportStyle,
    /// Languages of one family can import each other's files.
    pub(crate) family: &'static str,
    /// Without and with the patterns for calls. Compiling one can take a third of a second.
    compiled: [OnceLock<Option<Query>>; 2],
}

/// What an import names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ImportStyle {
    /// A module, as in `a.b` or `a::b`.
    Name,
    /// A file, with or without its extension.
    File,
    /// All the files of a folder.
    Folder,
}

macro_rules! languages {
    ($($name:literal, $files:literal, $grammar:expr, [$($query:literal),+], $imports:ident, $family:literal;)+) => {
        static LANGUAGES: [Language; [$($name),+].len()] = [$(Language {
            name: $name,
            files: $files,
            grammar: || $grammar.into(),
            queries: &[$(include_str!(concat!("../../../assets/queries/", $query, ".scm"))),+],
            imports: ImportStyle::$imports,
            family: $family,
            compiled: [OnceLock::new(), OnceLock::new()],
        }),+];
    };
}

languages! {
    "rust", ".rs", tree_sitter_rust::LANGUAGE, ["rust"], Name, "rust";
    "python", ".py .pyi .pyw", tree_sitter_python::LANGUAGE, ["python"], Name, "python";
    "javascript", ".js .jsx .mjs .cjs", tree_sitter_javascript::LANGUAGE, ["javascript"], File, "js";
    "typescript", ".ts .mts .cts", tree_sitter_typescript::LANGUAGE_TYPESCRIPT, ["javascript", "typescript"], File, "js";
    "tsx", ".tsx", tree_sitter_typescript::LANGUAGE_TSX, ["javascript", "typescript"], File, "js";
    "go", ".go", tree_sitter_go::LANGUAGE, ["go"], Folder, "go";
    "c", ".c .h", tree_sitter_c::LANGUAGE, ["c"], File, "c";
    "cpp", ".cpp .cc .cxx .hpp .hh .hxx .ipp .ino .cu", tree_sitter_cpp::LANGUAGE, ["c", "cpp"], File, "c";
    "java", ".java", tree_sitter_java::LANGUAGE, ["java"], Name, "jvm";
    "csharp", ".cs", tree_sitter_c_sharp::LANGUAGE, ["csharp"], Name, "csharp";
    "ruby", ".rb .rake .gemspec Rakefile Gemfile", tree_sitter_ruby::LANGUAGE, ["ruby"], File, "ruby";
    "php", ".php", tree_sitter_php::LANGUAGE_PHP, ["php"], File, "php";
    "kotlin", ".kt .kts", tree_sitter_kotlin_ng::LANGUAGE, ["kotlin"], Name, "jvm";
    "lua", ".lua", tree_sitter_lua::LANGUAGE, ["lua"], Name, "lua";
    "bash", ".sh .bash .bashrc", tree_sitter_bash::LANGUAGE, ["bash"], File, "bash";
    "openscad", ".scad", tree_sitter_openscad::LANGUAGE, ["openscad"], File, "openscad";
    "terraform", ".tf .tfvars .hcl", tree_sitter_hcl::LANGUAGE, ["terraform"], Folder, "terraform";
    "cmake", ".cmake CMakeLists.txt", tree_sitter_cmake::LANGUAGE, ["cmake"], File, "cmake";
    "gradle", ".gradle .groovy", tree_sitter_groovy::LANGUAGE, ["gradle"], File, "gradle";
    "maven", "pom.xml .pom", tree_sitter_xml::LANGUAGE_XML, ["maven"], File, "maven";
}

/// The programs that a script's first line may name, each with its language.
const INTERPRETERS: [(&str, &str); 7] = [
    ("bash", "bash"),
    ("sh", "bash"),
    ("python", "python"),
    ("node", "javascript"),
    ("ruby", "ruby"),
    ("lua", "lua"),
    ("php", "php"),
];

static CPP_HEADER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?m)^[ \t]*(class \w+[^;*\n]*$|class \w+.*\{|namespace \w|template ?<|public:)").ok()
});

impl Language {
    pub fn all() -> &'static [Self] {
        &LANGUAGES
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        LANGUAGES.iter().find(|language| language.name == name)
    }

    /// By the file's name alone.
    pub(crate) fn of_name(path: &str) -> Option<&'static Self> {
        static BY_FILE: LazyLock<foldhash::HashMap<&str, &Language>> = LazyLock::new(|| {
            LANGUAGES.iter().flat_map(|language| language.files.split(' ').map(move |file| (file, language))).collect()
        });
        let name = path.rsplit('/').next()?;
        BY_FILE.get(name).or_else(|| BY_FILE.get(&*name[name.rfind('.')?..].to_ascii_lowercase())).copied()
    }

    pub fn of(path: &str, text: &str) -> Option<&'static Self> {
        if path.ends_with(".h") && CPP_HEADER.as_ref().is_some_and(|signs| signs.is_match(text)) {
            return Self::named("cpp");
        }
        Self::of_name(path).or_else(|| {
            let first_line =
                text.strip_prefix("#!").filter(|_| Path::new(path).extension().is_none())?.lines().next()?;
            let mut programs =
                first_line.split([' ', '/']).map(|word| word.trim_end_matches(|char: char| !char.is_alphabetic()));
            Self::named(programs.find_map(|program| INTERPRETERS.iter().find(|(name, _)| *name == program))?.1)
        })
    }

    /// `None` if `keep_going` said no.
    pub fn parse(&self, text: &str, mut keep_going: impl FnMut() -> bool) -> Option<Tree> {
        let (mut parser, text) = (Parser::new(), mended(self.name, text));
        parser.set_language(&(self.grammar)()).ok()?;
        let mut progress =
            |_: &_| if keep_going() { std::ops::ControlFlow::Continue(()) } else { std::ops::ControlFlow::Break(()) };
        let options = tree_sitter::ParseOptions::new().progress_callback(&mut progress);
        parser.parse_with_options(&mut |at, _| text.as_bytes().get(at..).unwrap_or_default(), None, Some(options))
    }

    /// In other languages, a few long lines are more likely data among code.
    pub(crate) fn is_minified(&self, text: &str) -> bool {
        let least_bytes = if self.family == "js" { 4 * 1024 } else { 256 * 1024 };
        text.len() > least_bytes && text.matches('\n').nth(text.len() / MINIFIED_LINE_BYTES).is_none()
    }

    pub(crate) fn query(&self, with_calls: bool) -> Option<&Query> {
        let compile = || {
            let mut query = Query::new(&(self.grammar)(), &self.queries.join("\n")).ok()?;
            let call = query.capture_index_for_name("call").filter(|_| !with_calls);
            for pattern in 0..query.pattern_count() {
                let captures = query.capture_quantifiers(pattern);
                if call.is_some_and(|call| captures[call as usize] != tree_sitter::CaptureQuantifier::Zero) {
                    query.disable_pattern(pattern);
                }
            }
            Some(query)
        };
        self.compiled[usize::from(with_calls)].get_or_init(compile).as_ref()
    }
}
