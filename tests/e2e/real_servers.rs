//! The model hears what it has broken, from the language servers that people use. `tests/run` fetches them.

use std::path::Path;

use crate::support::*;

const FILES: usize = 10;

/// How a language says the same few things.
struct Language {
    name: &'static str,
    command: Vec<String>,
    /// What the project needs besides its sources.
    setup: Vec<(&'static str, String)>,
    /// The path and the text of a module that exports the function `made`, and of one that uses it. `N` is their number.
    module: (&'static str, &'static str),
    user: (&'static str, &'static str),
}

fn node_server(name: &str) -> Vec<String> {
    let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/servers/node_modules/.bin").join(name);
    vec![std::env::var("PAIRLS_NODE").unwrap_or("node".into()), program.display().to_string(), "--stdio".into()]
}

/// Plants two errors for each module: an unknown name in it, and a new name for the function that another file uses.
#[track_caller]
fn check(mut home: Home, Language { name, command, setup, module, user }: Language) {
    home = home.with_settings(json!({ "language_servers": { name: { "command": command } } }));
    setup.iter().for_each(|(path, text)| home.write(path, text));
    let numbered = |text: &str, number: usize| text.replace('N', &number.to_string());
    for (number, (path, text)) in (0..FILES).flat_map(|number| [(number, module), (number, user)]) {
        home.write(numbered(path, number), numbered(text, number));
    }
    home.run(&["trust"]).exited(0);
    let changed = |number| {
        edit(&numbered(module.0, number), "made(", "other(").and(edit(
            &numbered(module.0, number),
            "100",
            &format!("lost{number}"),
        ))
    };
    home.model.script((0..FILES).map(changed));
    let mut running = home.start(&["run", "--yes", "Break it."]);
    until_within(5 * DEADLINE, "the turn", || running.0.try_wait().unwrap());
    running.finish().exited(0);
    let told = home.model.last_request().to_string();
    for path in (0..FILES).flat_map(|number| [numbered(module.0, number), numbered(user.0, number)]) {
        assert!(
            (1..=3).any(|line| told.contains(&format!("{path}:{line}: error"))),
            "{path} is not in: {:#?}",
            home.model.results()
        );
    }
}

#[test]
fn pyright_reports_every_planted_error_before_the_turn_ends() {
    let python = Language {
        name: "python",
        command: node_server("pyright-langserver"),
        setup: Vec::new(),
        module: ("moduleN.py", "def made():\n    return 100\n"),
        user: ("userN.py", "from moduleN import made\n\nmade()\n"),
    };
    check(Home::new([]), python);
}

#[test]
fn typescript_reports_every_planted_error_before_the_turn_ends() {
    let typescript = Language {
        name: "typescript",
        command: node_server("typescript-language-server"),
        setup: vec![("tsconfig.json", "{}".into())],
        module: ("moduleN.ts", "export function made() {\n  return 100;\n}\n"),
        user: ("userN.ts", "import { made } from \"./moduleN\";\n\nmade();\n"),
    };
    check(Home::new([]), typescript);
}

#[test]
fn rust_analyzer_reports_every_planted_error_before_the_turn_ends() {
    let mut home = Home::new([]);
    let tools = Path::new(env!("CARGO")).parent().unwrap();
    home.variables.push(("PATH", format!("{}:{}", tools.display(), std::env::var("PATH").unwrap())));
    let modules = (0..FILES).map(|number| format!("pub mod module{number};\npub mod user{number};\n")).collect();
    let rust = Language {
        name: "rust",
        command: vec![tools.join("rust-analyzer").display().to_string()],
        setup: vec![("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2021\"\n".into()), ("src/lib.rs", modules)],
        module: ("src/moduleN.rs", "pub fn made() -> u32 {\n    100\n}\n"),
        user: ("src/userN.rs", "pub use crate::moduleN::made;\n"),
    };
    check(home, rust);
}
