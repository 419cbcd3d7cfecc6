//! Local git. Each tool is a command line that `bash` judges and runs, so rules, the sandbox and undo hold as for any.

use std::sync::Arc;

use Part::{Choice, Operand, Paths, Switch, Value as Valued};
use anyhow::{Context as _, bail, ensure};
use futures::FutureExt;
use pairls_agent::{AnyTool, Context, Feature, Offered, Prepared};
use pairls_llm::ToolSpec;
use pairls_shell::ShellState;
use serde_json::{Map, Value, json};

/// What an argument becomes on the command line.
#[derive(Clone, Copy)]
enum Part {
    /// This word, if it is true.
    Switch(&'static str),
    /// Its text or number, joined to this.
    Value(&'static str),
    /// A word of its own, which git must not take for a flag.
    Operand,
    /// One of these words.
    Choice(&'static [&'static str]),
    /// Words after `--`.
    Paths,
}

#[derive(Clone, Copy)]
struct Git {
    /// What follows `git`. The tool is named after the first word.
    command: &'static str,
    description: &'static str,
    /// In the order of the command line. A name that ends with `!` is required, and one with `#` is a number.
    arguments: &'static [(&'static str, Part, &'static str)],
}

const PATHS: (&str, Part, &str) = ("paths", Paths, "");
const STAT: (&str, Part, &str) = ("stat", Switch("--stat"), "Only how much each file changed.");
const REMOTE: (&str, Part, &str) = ("remote", Operand, "");

const TOOLS: &[Git] = &[
    Git {
        command: "status --short --branch",
        description: "Show git's branch, and the changed and staged files.",
        arguments: &[PATHS],
    },
    Git {
        command: "diff",
        description: "Show git's unstaged changes, the staged ones, or those against a revision.",
        arguments: &[
            ("staged", Switch("--staged"), ""),
            STAT,
            ("revision", Operand, "Such as `HEAD` or `main...HEAD`."),
            PATHS,
        ],
    },
    Git {
        command: "log --max-count=30 --date=short --format='%h %ad %an: %s'",
        description: "List git's commits, 30 at a time.",
        arguments: &[
            ("limit#", Valued("--max-count="), ""),
            ("skip#", Valued("--skip="), ""),
            ("author", Valued("--author="), ""),
            ("grep", Valued("--grep="), "In the message."),
            ("revision", Operand, "Such as `main..HEAD`."),
            PATHS,
        ],
    },
    Git {
        command: "show",
        description: "Show a git commit, or a file as it was in one.",
        arguments: &[STAT, ("revision", Operand, "Such as `HEAD~2` or `HEAD:src/a.rs`."), PATHS],
    },
    Git {
        command: "blame --date=short",
        description: "Show which git commit last changed each line of a file.",
        arguments: &[("lines", Valued("-L"), "Such as `10,40`."), ("revision", Operand, ""), ("path!", Paths, "")],
    },
    Git {
        command: "branch --verbose",
        description: "List git's branches, make one, or delete one that is merged.",
        arguments: &[
            ("all", Switch("--all"), "List the remotes' too."),
            ("delete", Switch("--delete"), ""),
            ("name", Operand, ""),
            ("start", Operand, ""),
        ],
    },
    Git {
        command: "checkout",
        description: "Switch to a git branch or commit. With paths, discard the changes in those files instead.",
        arguments: &[("create", Switch("-b"), "Make the branch."), ("revision", Operand, ""), PATHS],
    },
    Git {
        command: "add",
        description: "Stage files in git.",
        arguments: &[("intent_to_add", Switch("--intent-to-add"), "Only have git track them."), ("paths!", Paths, "")],
    },
    Git {
        command: "commit",
        description: "Commit what is staged in git.",
        arguments: &[
            ("all", Switch("--all"), "Stage the changes to tracked files first."),
            ("message!", Valued("--message="), ""),
        ],
    },
    Git {
        command: "stash",
        description: "Put changes aside in git's stash, list it, or bring them back.",
        arguments: &[
            ("action!", Choice(&["push", "list", "show", "apply", "pop", "drop"]), ""),
            ("message", Valued("--message="), "For push."),
            ("stash", Operand, "Such as `stash@{1}`."),
        ],
    },
    Git {
        command: "merge --no-edit",
        description: "Merge a git branch into this one.",
        arguments: &[("no_ff", Switch("--no-ff"), ""), ("revision!", Operand, "")],
    },
    Git {
        command: "tag",
        description: "List git's tags, make one, or delete one.",
        arguments: &[
            ("delete", Switch("--delete"), ""),
            ("message", Valued("--message="), ""),
            ("name", Operand, ""),
            ("revision", Operand, ""),
        ],
    },
    Git {
        command: "fetch",
        description: "Fetch from a git remote.",
        arguments: &[("prune", Switch("--prune"), ""), REMOTE, ("branch", Operand, "")],
    },
    Git {
        command: "pull --no-edit",
        description: "Pull from a git remote.",
        arguments: &[("rebase", Switch("--rebase"), ""), REMOTE, ("branch", Operand, "Needs the remote too.")],
    },
    Git {
        command: "push",
        description: "Push to a git remote. It never forces.",
        arguments: &[
            ("set_upstream", Switch("--set-upstream"), ""),
            REMOTE,
            ("branch", Operand, "Needs the remote too."),
        ],
    },
];

pub(crate) fn feature() -> Feature {
    TOOLS.iter().fold(Feature::default().group("git"), |feature, git| {
        feature
            .any_tool(GitTool { name: format!("git_{}", git.command.split(' ').next().unwrap_or_default()), git: *git })
    })
}

fn bare(name: &str) -> &str {
    name.trim_end_matches(['!', '#'])
}

impl Git {
    fn words(&self, given: &Map<String, Value>) -> anyhow::Result<Vec<String>> {
        let mut words = Vec::new();
        for (declared, part, _) in self.arguments {
            let name = bare(declared);
            let Some(value) = given.get(name).filter(|value| !value.is_null() && **value != "") else {
                ensure!(!declared.ends_with('!'), "`{name}` is missing");
                continue;
            };
            let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            match (part, value) {
                (Switch(flag), _) => words.extend((text(value) == "true").then(|| (*flag).to_owned())),
                (Valued(flag), _) => words.push(format!("{flag}{}", text(value))),
                (Operand, _) if text(value).starts_with(['-', '+', ':']) => {
                    bail!("`{name}` cannot start with -, + or :")
                }
                (Operand, _) if name == "branch" && words.iter().all(|word: &String| word.starts_with('-')) => {
                    bail!("`branch` needs the `remote` too")
                }
                (Choice(known), _) if !known.contains(&&*text(value)) => {
                    bail!("`{name}` is one of {}", known.join(", "))
                }
                (Operand | Choice(_), _) => words.push(text(value)),
                (Paths, Value::Array(paths)) => {
                    words.extend(["--".to_owned()].into_iter().chain(paths.iter().map(text)))
                }
                (Paths, path) => words.extend(["--".to_owned(), text(path)]),
            }
        }
        Ok(words)
    }
}

struct GitTool {
    name: String,
    git: Git,
}

impl AnyTool for GitTool {
    fn names(&self) -> Vec<&str> {
        vec![&self.name]
    }

    fn offered(&self) -> Offered {
        Offered::OnSearch
    }

    fn spec(&self) -> ToolSpec {
        let property = |(name, part, description): &(&str, Part, &str)| {
            let mut schema = match part {
                Switch(_) => json!({ "type": "boolean" }),
                Choice(known) => json!({ "type": "string", "enum": known }),
                Paths if name.starts_with("paths") => json!({ "type": "array", "items": { "type": "string" } }),
                _ => json!({ "type": if name.ends_with('#') { "integer" } else { "string" } }),
            };
            if !description.is_empty() {
                schema["description"] = (*description).into();
            }
            (bare(name).to_owned(), schema)
        };
        let required: Vec<_> = self.git.arguments.iter().filter_map(|(name, ..)| name.strip_suffix('!')).collect();
        let properties: Map<_, _> = self.git.arguments.iter().map(property).collect();
        let parameters = json!({ "type": "object", "properties": properties, "required": required });
        ToolSpec { name: self.name.clone(), description: self.git.description.to_owned(), parameters, follows: None }
    }

    fn prepare(self: Arc<Self>, arguments: &Value, context: &Context) -> anyhow::Result<Prepared> {
        ensure!(context.tool("bash").is_some(), "git runs through bash, which you do not have");
        let words = self.git.words(arguments.as_object().context("the arguments must be an object")?)?;
        let (state, root) = (ShellState::of(context), context.workspace().root().to_string_lossy());
        // Paths are the project's, wherever the shell has gone.
        let place = if state.directory == context.workspace().root() {
            String::new()
        } else {
            format!("-C {} ", shlex::try_quote(&root)?)
        };
        let command = format!("git {place}{} {}", self.git.command, shlex::try_join(words.iter().map(String::as_str))?)
            .trim_end()
            .to_owned();
        Ok(Prepared {
            subject: command.clone(),
            arguments: arguments.clone(),
            effects: state.effects(&command, context)?,
            run: Box::new(move |call| pairls_shell::run_confined(call, command, None).boxed()),
        })
    }
}
