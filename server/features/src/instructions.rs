//! Tells the model where it is, and what the project asks of it in `AGENTS.md`.

use anyhow::{Context as _, ensure};
use pairls_agent::{Context, Feature, PromptSize};

const FILE_NAME: &str = "AGENTS.md";
const MAX_BYTES: usize = 256 * 1024;

pub(crate) fn feature() -> Feature {
    Feature::default().prompt_section(surroundings).prompt_section(instructions)
}

fn surroundings(context: &Context, size: PromptSize) -> anyhow::Result<Option<String>> {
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
            let (system, date) = (std::env::consts::OS, jiff::ZonedDateTime::now().date());
            format!(
                "# Surroundings\nThe project is {}, and paths are relative to it.{others} \
                 The system is {system}. This chat began on {date}.",
                roots[0]
            )
        }
    }))
}

fn instructions(context: &Context, _: PromptSize) -> anyhow::Result<Option<String>> {
    let (workspace, mut sections) = (context.workspace(), Vec::new());
    for path in workspace.roots().iter().map(|root| root.join(FILE_NAME)).filter(|path| workspace.exists(path)) {
        let left_out = || format!("{} is left out of the prompt", workspace.show(&path));
        ensure!(context.may_read(&path), "{}: the rules do not allow reading the file that it leads to", left_out());
        let text = workspace.text(&workspace.resolve(&path)).with_context(left_out)?.unwrap_or_default();
        ensure!(text.len() <= MAX_BYTES, "{}: instructions are limited to 256 KiB", left_out());
        let lines: Vec<_> = pairls_text::lines(text.trim()).map(|line| line.content).collect();
        if !lines.is_empty() {
            sections.push(format!(
                "# The project's instructions, from {}\n{}",
                workspace.show(&path),
                lines.join("\n")
            ));
        }
    }
    Ok((!sections.is_empty()).then(|| sections.join("\n\n")))
}
