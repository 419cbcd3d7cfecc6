//! OpenCode's permissions, as our rules. Where ours cannot say the same, they forbid more.

use pairls_agent::Action;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use wildmatch::WildMatch;

const KINDS: [(&str, &str); 10] = [
    ("*", "*"),
    ("read", "read"),
    ("edit", "edit"),
    ("write", "edit"),
    ("patch", "edit"),
    ("bash", "bash"),
    ("shell", "bash"),
    ("webfetch", "web"),
    ("skill", "skill"),
    ("external_directory", OUTSIDE),
];
const OTHER_TOOLS: [&str; 8] = ["glob", "grep", "list", "task", "todowrite", "todoread", "websearch", "question"];
const OUTSIDE: &str = "outside";

/// The last that matches decides.
#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Permissions(pub(super) Vec<Permission>);

/// As version 2 writes it.
#[derive(Deserialize)]
pub(super) struct Permission {
    #[serde(rename = "action")]
    pub(super) kind: String,
    #[serde(rename = "resource", default = "everything")]
    pub(super) pattern: String,
    #[serde(rename = "effect", deserialize_with = "in_any_case")]
    pub(super) action: Action,
}

fn everything() -> String {
    "*".to_owned()
}

fn in_any_case<'de, Input: serde::Deserializer<'de>>(input: Input) -> Result<Action, Input::Error> {
    Action::deserialize(serde::de::value::StringDeserializer::new(String::deserialize(input)?.trim().to_lowercase()))
}

impl TryFrom<Value> for Permissions {
    type Error = serde_json::Error;

    /// Version 1 has one action for everything, or for each kind either an action or one for each pattern.
    fn try_from(all: Value) -> Result<Self, Self::Error> {
        if all.is_array() {
            return Deserialize::deserialize(all).map(Self);
        }
        let spread =
            |value| if let Value::Object(each) = value { each } else { Map::from_iter([(everything(), value)]) };
        let rules = spread(all).into_iter().flat_map(|(kind, patterns)| {
            spread(patterns).into_iter().map(move |(pattern, action)| {
                Ok(Permission { kind: kind.clone(), pattern, action: in_any_case(action)? })
            })
        });
        rules.collect::<Result<_, _>>().map(Self)
    }
}

impl Permissions {
    pub(crate) fn extend(&mut self, later: Self) {
        self.0.extend(later.0);
    }

    /// Our rules, and the tools that are denied by name.
    pub(crate) fn translated(self) -> (Vec<Value>, Vec<String>) {
        // Leaving the project is judged apart, so no other rule lifts its denial.
        let (outside, others): (Vec<_>, Vec<_>) =
            self.0.into_iter().flat_map(Permission::spelt_out).partition(|rule| rule.our_kind() == Some(OUTSIDE));
        let (mut rules, mut denied) = (Vec::new(), Vec::new());
        for theirs in others {
            match theirs.our_kind() {
                Some(_) => rules.extend(theirs.as_rule()),
                None if theirs.action == Action::Deny => denied.push(theirs.kind),
                None if theirs.pattern == "*" => denied.retain(|name| *name != theirs.kind),
                None => {}
            }
        }
        let (outside, _) = Self(outside).denials();
        ([rules, outside].concat(), denied)
    }

    /// The same for a list that can only forbid: what it allows is an exception to its earlier denials, and no more.
    pub(super) fn denials(self) -> (Vec<Value>, Vec<String>) {
        let (mut rules, mut denied) = (Vec::new(), Vec::new());
        for (at, denial) in self.0.iter().enumerate().filter(|(_, rule)| rule.action == Action::Deny) {
            let exceptions =
                self.0[at..].iter().filter(|later| later.action != Action::Deny && later.kind == denial.kind);
            let exceptions: Vec<_> = exceptions.filter_map(Permission::our_pattern).collect();
            match denial.as_rule() {
                _ if exceptions.contains(&everything()) => {}
                Some(mut rule) => {
                    rule["except"] = exceptions.into();
                    rules.push(super::without_blanks(rule));
                }
                None => denied.push(denial.kind.clone()),
            }
        }
        (rules, denied)
    }
}

/// A tool's name and, if it has wildcards, each built-in one that it covers.
pub(super) fn named_by(pattern: &str) -> impl Iterator<Item = String> {
    let known = KINDS
        .iter()
        .map(|(theirs, _)| *theirs)
        .chain(OTHER_TOOLS)
        .filter(|name| !["*", "external_directory"].contains(name));
    let covered = known.filter(move |name| *name != pattern && WildMatch::new(pattern).matches(name));
    covered.chain([pattern]).map(str::to_owned)
}

impl Permission {
    fn spelt_out(self) -> Vec<Self> {
        if self.kind == "*" {
            return vec![self];
        }
        named_by(&self.kind).map(|kind| Self { kind, pattern: self.pattern.clone(), action: self.action }).collect()
    }

    fn our_kind(&self) -> Option<&'static str> {
        KINDS.iter().find(|(theirs, _)| *theirs == self.kind).map(|(_, ours)| *ours)
    }

    fn as_rule(&self) -> Option<Value> {
        Some(json!({ "permission": self.our_kind()?, "pattern": self.our_pattern()?, "action": self.action }))
    }

    /// `None` if ours would allow more than theirs.
    fn our_pattern(&self) -> Option<String> {
        let pattern = self.pattern.strip_prefix("$HOME/").map_or(self.pattern.clone(), |rest| format!("~/{rest}"));
        match self.our_kind() {
            Some("web") => {
                let address = pattern.split_once("://").map_or(&*pattern, |(_, rest)| rest);
                let (host, path) = address.split_once('/').unwrap_or((address, "*"));
                (self.action != Action::Allow || path == "*").then(|| host.split(':').next().unwrap_or(host).to_owned())
            }
            Some("read" | "edit" | OUTSIDE) if self.action != Action::Allow => Some(across_folders(&pattern)),
            _ => Some(pattern),
        }
    }
}

/// Its `*` matches `/` too.
fn across_folders(pattern: &str) -> String {
    let within_a_name = |part: &str| {
        let (start, end) =
            part.split_once('*').filter(|(start, end)| !start.is_empty() && !end.trim_matches('*').is_empty())?;
        Some(format!("{{{part},{start}*/**/*{end}}}"))
    };
    let Some((folders, name)) = pattern.rsplit_once('/') else {
        return within_a_name(pattern).map_or(pattern.to_owned(), |wide| format!("**/{wide}"));
    };
    let widened = |part: &str, is_last: bool| {
        let before = if part.starts_with('*') && !part.trim_matches('*').is_empty() { "**/" } else { "" };
        match part {
            "*" | "**" if !is_last => "**".to_owned(),
            _ if part.ends_with('*') && !is_last => format!("{before}{part}/**"),
            _ => within_a_name(part).unwrap_or(format!("{before}{part}")),
        }
    };
    folders.split('/').map(|part| widened(part, false)).chain([widened(name, true)]).collect::<Vec<_>>().join("/")
}

/// OpenCode calls a server's tool `SERVER_TOOL`, and does not say which `_` it is that divides the two.
pub(crate) fn mcp_denials(names: &[String]) -> impl Iterator<Item = Value> {
    let patterns =
        names.iter().filter(|name| name.contains(['_', '*']) && !name.starts_with("mcp__") && !name.contains('('));
    patterns.map(|name| json!({ "permission": "mcp", "pattern": name.replace('_', "?"), "action": "deny" }))
}

#[cfg(test)]
mod tests {
    use pairls_agent::Rule;

    use super::*;

    #[track_caller]
    fn check(theirs: Value, expected: &[&str]) {
        let (rules, denied) = Permissions::try_from(theirs).unwrap().translated();
        let rules = rules.into_iter().map(|rule| Rule::deserialize(rule).unwrap().to_string());
        assert_eq!(rules.chain(denied).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn both_versions_give_the_same_rules() {
        let expected = ["deny bash rm *", "websearch"];
        check(json!({ "bash": { "rm *": "Deny" }, "websearch": "deny" }), &expected);
        let rule = |action, resource| json!({ "action": action, "resource": resource, "effect": "deny" });
        check(json!([rule("shell", "rm *"), rule("websearch", "*")]), &expected);
    }

    #[test]
    fn a_denial_reaches_as_far_as_it_did() {
        check(
            json!({ "read": { "*/keys/*.pem": "deny", "$HOME/a/*": "deny" } }),
            &["deny read **/keys/**/*.pem", "deny read ~/a/*"],
        );
        check(
            json!({ "webfetch": { "https://a.test:8443/x/*": "deny", "https://b.test/y": "allow" } }),
            &["deny web a.test"],
        );
        check(
            json!({ "external_directory": { "*": "deny", "~/notes/*": "allow" }, "read": "allow" }),
            &["allow read *", "deny outside * except ~/notes/*"],
        );
    }
}
