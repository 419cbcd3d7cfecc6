//! Reads one specification from its Markdown, and makes the smallest edits to it.

use std::{ops::Range, path::PathBuf};

use anyhow::{Context as _, ensure};
use pairls_agent::Context;
use pairls_protocol::{Error, ErrorKind};
use pairls_text::{Change, EditSet, lines};

use super::{
    plan::{self, Progress, Task},
    prose,
};

pub(super) const SPEC: &str = "SPEC.md";
pub(super) const PLAN: &str = "PLAN.md";
/// Each status, and those that may follow it.
const LIFECYCLE: [(&str, &[&str]); 6] = [
    ("draft", &["in_progress", "archived"]),
    ("in_progress", &["implemented", "archived"]),
    ("implemented", &["in_review", "in_progress"]),
    ("in_review", &["verified", "draft"]),
    ("verified", &["archived"]),
    ("archived", &[]),
];

pattern!(STATUS = r"(?i)^[*\s]*status[*\s]*:[*\s]*[`\x22']?([a-z]+(?:[ _-](?:progress|review))?)");
pattern!(REQUIREMENT = r"^(?:[#|*+\-\s]|\d+\.)*((?:N?FR|REQ|R)-?\d+(?:\.\d+)*)\b[*:.|\s\-–—]*(.*)");
pattern!(RESEARCH = r"(?im)^[-*\s]*research\**:\**[ \t]*(.+)");

pub(super) struct Spec {
    pub(super) id: String,
    pub(super) status: String,
    pub(super) text: String,
    /// Empty if there is none.
    pub(super) plan: String,
}

pub(super) fn ensure_id(id: &str) -> anyhow::Result<()> {
    let is_plain =
        id.starts_with(char::is_alphanumeric) && id.chars().all(|char| char.is_alphanumeric() || "-_.".contains(char));
    ensure!(is_plain, Error::invalid("a spec's id is its folder's name: letters, digits, `-`, `_` and `.`"));
    Ok(())
}

/// Where the status is written: before the first section, since further down the word means something else.
fn status_in(text: &str) -> Option<Range<usize>> {
    let is_section = |line: &str| line.starts_with("##") && !line.to_lowercase().contains("status");
    prose(text).take_while(|line| !is_section(line.content)).find_map(|line| {
        let found = STATUS.captures(line.content)?.get(1)?;
        Some(line.start + found.start()..line.start + found.end())
    })
}

fn text_of(context: &Context, id: &str, file: &str) -> anyhow::Result<Option<String>> {
    let name = PathBuf::from(format!("specs/{id}/{file}"));
    ensure!(context.may_read(&name), "the rules do not let {} be read unasked", name.display());
    context.workspace().text(&context.workspace().resolve(name))
}

impl Spec {
    pub(super) fn all(context: &Context) -> Vec<anyhow::Result<Self>> {
        let folders = context.workspace().resolve("specs").read_dir().into_iter().flatten().flatten();
        let mut ids: Vec<_> = folders
            .filter(|folder| folder.path().join(SPEC).exists())
            .filter_map(|folder| folder.file_name().into_string().ok())
            .collect();
        ids.sort();
        ids.iter().map(|id| Self::open(context, id)).collect()
    }

    pub(super) fn open(context: &Context, id: &str) -> anyhow::Result<Self> {
        ensure_id(id)?;
        let text = text_of(context, id, SPEC)?
            .ok_or_else(|| ErrorKind::NotFound.because(format!("there is no specs/{id}/{SPEC}")))?;
        Ok(Self::new(id, text, text_of(context, id, PLAN)?.unwrap_or_default()))
    }

    fn new(id: &str, text: String, plan: String) -> Self {
        let status = status_in(&text).map_or("draft".to_owned(), |at| text[at].to_lowercase().replace([' ', '-'], "_"));
        Self { id: id.to_owned(), status, text, plan }
    }

    pub(super) fn path(&self, context: &Context, file: &str) -> PathBuf {
        context.workspace().resolve(format!("specs/{}/{file}", self.id))
    }

    /// Its id, status, progress and title.
    pub(super) fn summary(&self) -> Vec<String> {
        let (tasks, title) =
            (self.tasks(), prose(&self.text).find_map(|line| line.content.strip_prefix("# ")).unwrap_or_default());
        let done = tasks.iter().filter(|task| task.progress == Progress::Completed).count();
        vec![
            self.id.clone(),
            self.status.clone(),
            format!("{done} of {} tasks done", tasks.len()),
            title.trim().to_owned(),
        ]
    }

    pub(super) fn in_full(&self, context: &Context) -> String {
        let names = [&self.text, &self.plan]
            .into_iter()
            .flat_map(|text| RESEARCH.captures_iter(text))
            .flat_map(|found| found.get(1));
        let names = names
            .flat_map(|names| names.as_str().split(','))
            .map(|name| name.trim_matches(|char: char| !char.is_alphanumeric()));
        let link = |name: &str| {
            let path = format!("research/{name}/RESEARCH.md");
            format!("- {path}{}\n", if context.workspace().resolve(&path).exists() { "" } else { " (missing)" })
        };
        let research: String = names.collect::<std::collections::BTreeSet<_>>().into_iter().map(link).collect();
        let report = text_of(context, &self.id, "REPORT.md").ok().flatten().unwrap_or_default();
        let parts =
            [(SPEC, &self.text), (PLAN, &self.plan), ("REPORT.md", &report), ("Research", &research)].into_iter();
        parts
            .filter(|(_, text)| !text.is_empty())
            .map(|(name, text)| format!("=== {name} ===\n{}\n", text.trim_end()))
            .collect()
    }

    /// Each one's id and text.
    pub(super) fn requirements(&self) -> Vec<(String, String)> {
        let mut found: Vec<_> = prose(&self.text)
            .filter_map(|line| REQUIREMENT.captures(line.content))
            .map(|found| (found[1].to_owned(), found[2].trim_end_matches([' ', '|', '*']).to_owned()))
            .collect();
        let mut seen = std::collections::HashSet::new();
        found.retain(|(id, _)| seen.insert(id.clone()));
        found
    }

    pub(super) fn tasks(&self) -> Vec<Task> {
        plan::tasks(&self.plan)
    }

    pub(super) fn coverage(&self) -> String {
        let (requirements, tasks) = (self.requirements(), self.tasks());
        let (mut rows, mut covered, mut done) = (Vec::new(), 0, 0);
        for (id, text) in &requirements {
            let own: Vec<_> = tasks.iter().filter(|task| task.covers(id)).collect();
            let is_done = !own.is_empty() && own.iter().all(|task| task.progress == Progress::Completed);
            (covered, done) = (covered + usize::from(!own.is_empty()), done + usize::from(is_done));
            let ids = own.iter().map(|task| task.id.as_str()).collect::<Vec<_>>().join(", ");
            let state = if own.is_empty() {
                "NO TASK".to_owned()
            } else {
                format!("{} by {ids}", if is_done { "done" } else { "planned" })
            };
            rows.push(format!("{id}, {state}: {text}"));
        }
        for task in &tasks {
            let unknown = task.requirements().filter(|named| requirements.iter().all(|(id, _)| id != named));
            rows.extend(unknown.map(|named| format!("{} names {named}, which is no requirement", task.id)));
        }
        let advice = if requirements.is_empty() {
            " A requirement is a line that starts with an id, such as `FR-1`."
        } else {
            ""
        };
        format!(
            "Of {} requirements, {covered} have a task and {done} are done.{advice}\n{}",
            requirements.len(),
            rows.join("\n")
        )
    }

    pub(super) fn with_task(&self, context: &Context, id: &str, progress: Progress) -> anyhow::Result<Change> {
        let (tasks, plain) = (self.tasks(), |id: &str| id.trim_start_matches(['T', 't', '-', '0']).to_owned());
        let ids = tasks.iter().map(|task| task.id.as_str()).collect::<Vec<_>>().join(", ");
        // A box with no id goes by its place, so `3` and `T3` may be two tasks.
        let exact = tasks.iter().find(|task| task.id.eq_ignore_ascii_case(id));
        let alike = || tasks.iter().filter(|task| plain(&task.id) == plain(id)).max_by_key(|task| task.id.len());
        let task = exact.or_else(alike).with_context(|| format!("the plan has no task {id}; it has {ids}"))?;
        Ok(Change::Edit { path: self.path(context, PLAN), base: self.plan.clone(), edits: task.marked(progress)? })
    }

    /// Any status may follow one that is not of the lifecycle.
    pub(super) fn with_status(&self, context: &Context, status: &str) -> anyhow::Result<Change> {
        let all = LIFECYCLE.map(|(name, _)| name);
        let next = LIFECYCLE.iter().find(|(name, _)| *name == self.status).map_or(&all[..], |(_, next)| next);
        let ways = if next.is_empty() { "nothing else".to_owned() } else { next.join(" or ") };
        ensure!(
            next.contains(&status),
            Error::invalid(format!("{} is {}, and can become {ways}", self.id, self.status))
        );
        let open: Vec<_> =
            self.tasks().into_iter().filter(|task| task.progress != Progress::Completed).map(|task| task.id).collect();
        ensure!(
            status != "implemented" || open.is_empty(),
            Error::invalid(format!("these tasks are not done: {}", open.join(", ")))
        );
        let edits = match (status_in(&self.text), lines(&self.text).next()) {
            (Some(old), _) => EditSet::single(old, status),
            (None, Some(first)) if first.content == "---" => {
                EditSet::rewrite(&self.text, first.end()..first.end(), &format!("status: {status}\n"))
            }
            (None, _) => EditSet::rewrite(&self.text, 0..0, &format!("---\nstatus: {status}\n---\n\n")),
        };
        Ok(Change::Edit { path: self.path(context, SPEC), base: self.text.clone(), edits })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_in_an_example_is_not_the_specs() {
        for text in ["# A\n```yaml\nstatus: ok\n```\n", "# A\n## Answers\nStatus: ok\n"] {
            assert_eq!(status_in(text), None);
        }
    }

    #[test]
    fn requirements_and_tasks_are_read_as_people_write_them() {
        let text = "# Login\r\n**Status:** In Progress\r\n- **FR-1**: One\r\n### FR-10 — Ten\r\n| NFR-2 | Fast |\r\n```\r\nFR-3 no\r\n```\r\nSee FR-1.";
        let plan = "- [X] **T1.** Do (FR-1)\n* [ ] Other\n  for FR-10, FR-9\n\nNot about NFR-2.\n";
        let spec = Spec::new("a", text.into(), plan.into());
        assert_eq!(spec.summary(), ["a", "in_progress", "1 of 2 tasks done", "Login"]);
        let rows = "FR-1, done by T1: One\nFR-10, planned by 2: Ten\nNFR-2, NO TASK: Fast\n2 names FR-9, which is no requirement";
        assert_eq!(spec.coverage(), format!("Of 3 requirements, 2 have a task and 1 are done.\n{rows}"));
    }
}
