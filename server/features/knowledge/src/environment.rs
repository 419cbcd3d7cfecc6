//! Tells the model where it is, and gives the same facts to the prompts that people write.

use pairls_agent::{Context, Feature, PromptSize};

const TREE_DEPTH: usize = 3;
const TREE_ENTRIES: usize = 200;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .prompt_section(environment_section)
        .variable("WORKING_DIR", |context| context.workspace().root().display().to_string())
        .variable("DATE", |_| jiff::Timestamp::now().strftime("%Y-%m-%d").to_string())
        .variable("FILE_TREE", file_tree)
}

fn environment_section(context: &Context, size: PromptSize) -> anyhow::Result<Option<String>> {
    let roots: Vec<_> = context.workspace().roots().iter().map(|root| root.display().to_string()).collect();
    let others = match &roots[1..] {
        [] => String::new(),
        others => {
            format!(" It also has these folders, whose files you name by their full path: {}.", others.join(", "))
        }
    };
    Ok(Some(match size {
        PromptSize::Compact => format!("Write paths relative to the project, as the user does.{others}"),
        PromptSize::Full => {
            let (system, date) = (pairls_os::NAME, jiff::ZonedDateTime::now().date());
            format!(
                "# Surroundings\nThe project is {}, and paths are relative to it.{others} \
                 The system is {system}. This chat began on {date}.",
                roots[0]
            )
        }
    }))
}

/// As deep as fits.
fn file_tree(context: &Context) -> String {
    let workspace = context.workspace();
    let to_depth = |depth| {
        let entries = workspace.walk(workspace.root(), Some(depth)).skip(1).take(TREE_ENTRIES + 1);
        entries.map(|entry| workspace.show(entry.path()) + if entry.path().is_dir() { "/" } else { "" }).collect()
    };
    let fitting = (2..=TREE_DEPTH).rev().map(to_depth).find(|names: &Vec<_>| names.len() <= TREE_ENTRIES);
    fitting.unwrap_or_else(|| to_depth(1)).join("\n")
}
