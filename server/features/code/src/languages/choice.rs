//! Which language server suits a file, and where it is installed.

use pairls_os::process::find_program;
use std::{collections::BTreeMap, path::Path};

use anyhow::{Context as _, ensure};
use pairls_agent::Context;
use pairls_config::{Setting, Untrusted};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// A name, its extensions, and the command lines to look for, the preferred first. An extension is followed by LSP's
/// name for its language where that is not the row's.
const KNOWN: &[(&str, &str, &[&str])] = &[
    ("rust", "rs", &["rust-analyzer"]),
    (
        "python",
        "py pyi",
        &["basedpyright-langserver --stdio", "pyright-langserver --stdio", "pylsp", "jedi-language-server"],
    ),
    (
        "typescript",
        "ts mts cts tsx:typescriptreact js:javascript mjs:javascript cjs:javascript jsx:javascriptreact",
        &["typescript-language-server --stdio", "vtsls --stdio"],
    ),
    ("go", "go", &["gopls"]),
    ("cpp", "c:c h cc cpp cxx hh hpp hxx", &["clangd", "ccls"]),
    ("java", "java", &["jdtls"]),
    ("csharp", "cs", &["csharp-ls"]),
    ("ruby", "rb", &["ruby-lsp", "solargraph stdio"]),
    ("php", "php", &["intelephense --stdio", "phpactor language-server"]),
    ("kotlin", "kt kts", &["kotlin-language-server"]),
    ("lua", "lua", &["lua-language-server"]),
    ("bash", "sh:shellscript bash:shellscript", &["bash-language-server start"]),
    ("terraform", "tf", &["terraform-ls serve"]),
];
/// Where a project installs its own, which come before those on the `PATH`.
const PROJECT_FOLDERS: [&str; 6] =
    ["node_modules/.bin", ".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts", "vendor/bin"];

/// The language servers that pairls starts in a trusted project when no editor lends its own, by language.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct LanguageServers(BTreeMap<String, Configured>);

impl Setting for LanguageServers {
    const KEY: &str = "language_servers";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Configured {
    /// The program and its arguments.
    command: Vec<String>,
    /// Needed only for a language that pairls does not know, such as `["zig"]`.
    extensions: Vec<String>,
    /// The server's own settings.
    options: Value,
    disabled: bool,
}

pub(super) struct Choice {
    /// The program is a full path.
    pub(super) command: Vec<String>,
    /// Extensions, each with LSP's name for its language.
    pub(super) languages: Vec<(String, String)>,
    pub(super) options: Value,
}

impl Choice {
    pub(super) fn for_file(context: &Context, path: &Path) -> anyhow::Result<Self> {
        let shown = context.workspace().show(path);
        ensure!(context.workspace().relative(path).is_some(), "{shown} is outside the project");
        let mut configured = context.config().get::<LanguageServers>().0;
        let mut names = configured.keys().map(String::as_str).chain(KNOWN.iter().map(|(name, ..)| *name));
        let found = names.find_map(|name| {
            let languages = languages(name, configured.get(name));
            languages
                .iter()
                .any(|(extension, _)| path.extension().is_some_and(|own| own == extension.as_str()))
                .then(|| (name.to_owned(), languages))
        });
        let (name, languages) = found.with_context(|| {
            format!("no language server is known for {shown}; the user can add one under `language_servers`")
        })?;
        let Configured { command, options, disabled, .. } = configured.remove(&name).unwrap_or_default();
        ensure!(!disabled, "the user has disabled the language server for {name}");
        let known = KNOWN.iter().filter(|(known, ..)| *known == name).flat_map(|(_, _, commands)| *commands);
        let commands = if command.is_empty() {
            known.map(|line| line.split(' ').map(str::to_owned).collect()).collect()
        } else {
            vec![command]
        };
        let installed = commands
            .iter()
            .find_map(|command: &Vec<String>| Some([&[installed(context, &command[0])?], &command[1..]].concat()));
        let programs: Vec<_> = commands.iter().map(|command| command[0].as_str()).collect();
        let command = installed.with_context(|| {
            format!("no language server for {name} is installed (looked for: {})", programs.join(", "))
        })?;
        Ok(Self { command, languages, options })
    }
}

fn languages(name: &str, configured: Option<&Configured>) -> Vec<(String, String)> {
    let known = KNOWN.iter().filter(|(known, ..)| *known == name).flat_map(|(_, extensions, _)| extensions.split(' '));
    let added = configured
        .into_iter()
        .flat_map(|configured| &configured.extensions)
        .map(|extension| extension.trim_start_matches('.'));
    let pairs = known.chain(added).map(|entry| entry.split_once(':').unwrap_or((entry, name)));
    pairs.map(|(extension, language)| (extension.to_owned(), language.to_owned())).collect()
}

fn installed(context: &Context, program: &str) -> Option<String> {
    let root = context.workspace().root();
    let found = match program.contains('/') {
        true => Some(root.join(program)).filter(|path| path.is_file()),
        false => {
            let in_project =
                PROJECT_FOLDERS.iter().find_map(|folder| find_program(root.join(folder).join(program).to_str()?, ""));
            in_project.or_else(|| find_program(program, context.project().environment().get("PATH")?))
        }
    };
    found?.into_os_string().into_string().ok()
}
