//! Codex's rules. They are a program, of which only calls of `prefix_rule` with plain values are understood.

use std::{path::Path, sync::LazyLock};

use pairls_config::{Imported, Problem, agent_files, without_blanks};
use regex::Regex;
use serde_json::{Value, json};

const MAX_COMMANDS: usize = 1_000;

/// A comment, a string, a name, or any other sign.
#[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"#.*|(?s:""".*?"""|'''.*?''')|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S"#).unwrap()
});

pub(super) fn translated(file: &Path, text: &str) -> Result<Imported, Problem> {
    let code = TOKEN.find_iter(text).filter(|token| !token.as_str().starts_with('#'));
    let (starts, tokens): (Vec<_>, Vec<_>) = code.map(|token| (token.start(), token.as_str())).unzip();
    let (mut approved, mut asked, mut denied, mut unused) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for at in (0..tokens.len()).filter(|at| tokens[*at].ends_with("_rule") && tokens.get(at + 1) == Some(&"(")) {
        let (given, line) = (arguments(&tokens[at + 2..]), || pairls_text::line_number(text, starts[at]));
        let unreadable = || {
            let message = "pairls can follow this rule only if its `pattern` and `decision` are written out";
            agent_files::at(file, line(), 1, message)
        };
        let given = given.filter(|all| all.iter().all(|argument| argument.first() != Some(&"*")));
        let given = given.ok_or_else(unreadable)?;
        if tokens[at] != "prefix_rule" {
            unused.push(format!("the `{}` at line {}", tokens[at], line()));
            continue;
        }
        let argument = |name: &'static str, place: usize| {
            let named = given.iter().find_map(|argument| argument.strip_prefix(&[name, "="]));
            named.or(given.get(place).copied().filter(|argument| argument.get(1) != Some(&"=")))
        };
        let decision = argument("decision", 1).map_or(Some("allow".into()), literal);
        let (rules, action) = match decision.as_ref().and_then(toml_edit::Value::as_str).ok_or_else(unreadable)? {
            "allow" => (&mut approved, "allow"),
            "prompt" => (&mut asked, "ask"),
            _ => (&mut denied, "deny"),
        };
        // An allowance may hang on a condition above it, and its words are no wildcards.
        let is_sure = |all: &Vec<String>| {
            let starts_line = starts[at] == 0 || text[..starts[at]].ends_with('\n');
            action != "allow" || (starts_line && all.iter().all(|words| !words.contains(['*', '?'])))
        };
        let rule = |words: &String| json!({ "permission": "bash", "pattern": format!("{words}*"), "action": action });
        match argument("pattern", 0).and_then(literal).as_ref().and_then(commands).filter(is_sure) {
            Some(all) => rules.extend(all.iter().map(rule)),
            None if action == "allow" => unused.push(format!("the rule at line {}", line())),
            None => return Err(unreadable()),
        }
    }
    let settings = json!({ "approved": approved, "permissions": Value::from([asked, denied].concat()) });
    Ok(Imported { unused, ..Imported::new(file, without_blanks(settings)) })
}

/// The tokens of each argument, up to the closing bracket. `None` if there is none.
fn arguments<'a>(tokens: &'a [&'a str]) -> Option<Vec<&'a [&'a str]>> {
    let (mut all, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, token) in tokens.iter().enumerate() {
        if depth == 0 && [",", ")"].contains(token) {
            all.extend((at > start).then(|| &tokens[start..at]));
            start = at + 1;
        }
        match *token {
            ")" if depth == 0 => return Some(all),
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
    }
    None
}

/// TOML writes strings and lists as Starlark does.
fn literal(tokens: &[&str]) -> Option<toml_edit::Value> {
    tokens.join(" ").parse().ok()
}

/// Each run of words that a list stands for. A list within it has alternatives.
fn commands(list: &toml_edit::Value) -> Option<Vec<String>> {
    list.as_array().filter(|words| !words.is_empty())?.iter().try_fold(vec![String::new()], |starts, word| {
        let choices = word.as_array().map_or_else(|| vec![word], |choices| choices.iter().collect());
        let choices: Vec<_> = choices.iter().map(|choice| choice.as_str()).collect::<Option<_>>()?;
        let longer: Vec<_> =
            starts.iter().flat_map(|start| choices.iter().map(move |word| format!("{start}{word} "))).collect();
        (longer.len() <= MAX_COMMANDS).then_some(longer)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `None` if pairls stops.
    fn read(text: &str) -> Option<String> {
        let settings = translated(Path::new("a.rules"), text).ok()?.settings;
        let rules = ["approved", "permissions"].iter().flat_map(|key| settings[key].as_array().into_iter().flatten());
        let shown =
            |rule: &Value| format!("{} {}", rule["action"].as_str().unwrap(), rule["pattern"].as_str().unwrap());
        Some(rules.map(shown).collect::<Vec<_>>().join(", "))
    }

    #[test]
    fn plain_rules_are_followed() {
        let text = "# prefix_rule(pattern=[\"no\"])\nprefix_rule(pattern=[\"ls\"])\n\
                    prefix_rule(\n  pattern = [\"git\", ['push', \"reset\"],],\n  decision = \"forbidden\",\n)\n";
        assert_eq!(read(text).unwrap(), "allow ls *, deny git push *, deny git reset *");
    }

    #[test]
    fn no_prohibition_is_passed_over_or_taken_for_an_allowance() {
        for text in [
            r#"prefix_rule (pattern=["rm"], decision="""forbidden""")"#,
            r#"prefix_rule(["rm"], "forbidden")"#,
            r#"prefix_rule(justification="decision='allow' (once)", pattern=["rm"], decision="forbidden")"#,
            "prefix_rule(pattern=[\"rm\"], # decision=\"allow\"\n decision=\"forbidden\")",
        ] {
            assert_eq!(read(text).as_deref(), Some("deny rm *"), "{text}");
        }
        for rest in [r#"RISKY, "forbidden")"#, r#"["rm"], decision=NO)"#, r#"["rm"], **more)"#, r#"["rm"]"#] {
            assert_eq!(read(&format!("prefix_rule({rest}")), None, "{rest}");
        }
    }

    #[test]
    fn a_doubtful_allowance_is_left_out() {
        for text in [r#"prefix_rule(["rm", "*.o"])"#, "prefix_rule([])", "if False:\n  prefix_rule(['rm'])"] {
            assert_eq!(read(text).as_deref(), Some(""), "{text}");
        }
    }
}
