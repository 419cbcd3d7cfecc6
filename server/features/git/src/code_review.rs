//! `/review`: the agent looks for faults in a change, and what it finds is marked in the code.

use anyhow::{Context as _, bail, ensure};
use pairls_agent::{Call, Command, Context, Effect, Effects, Feature, Output, Usage, UserContext, next_word};
use pairls_protocol::{
    Choice, Error, View, code_span,
    findings::{Finding, ListFindings, Severity},
    request::Sent,
};
use pairls_text::lines;
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_FINDINGS: usize = 100;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .command(Review)
        .request(|engine, _: ListFindings| async move { Ok(engine.changes().findings()) })
        .on_search(("review_report", "Mark the findings of a code review in the user's editor."), report, reading)
}

#[derive(Deserialize, JsonSchema)]
struct Report {
    /// All of them. They take the place of any earlier ones.
    findings: Vec<Found>,
}

#[derive(Deserialize, JsonSchema)]
struct Found {
    path: String,
    line: usize,
    /// The faulty text, exactly as it is there. By default, that whole line.
    old_string: Option<String>,
    /// What to put in its place, if that alone would mend it.
    new_string: Option<String>,
    #[serde(default)]
    severity: Severity,
    message: String,
}

fn reading(Report { findings }: &Report, context: &Context) -> Effects {
    ensure!(findings.len() <= MAX_FINDINGS, "report at most {MAX_FINDINGS} findings");
    Ok(findings.iter().flat_map(|found| Effect::reading(context.workspace(), &found.path)).collect())
}

impl Found {
    /// Models count lines badly, so the quoted text decides, and the number only chooses among its places.
    fn placed(self, context: &Context, number: usize) -> anyhow::Result<Finding> {
        let path = context.workspace().resolve(&self.path);
        let text = pairls_text::with_lf(&context.workspace().text(&path)?.context("there is no such file")?);
        let quoted = self.old_string.filter(|old| !old.trim().is_empty()).map(|old| old.replace("\r\n", "\n"));
        let range = match &quoted {
            Some(old) => {
                let nearest = text
                    .match_indices(old)
                    .min_by_key(|(at, _)| pairls_text::line_number(&text, *at).abs_diff(self.line));
                nearest.map(|(at, _)| at..at + old.len()).context("`old_string` is not in the file")?
            }
            None => lines(&text)
                .nth(self.line.saturating_sub(1))
                .map(|line| line.start..line.end() - 1)
                .context("the file has no such line")?,
        };
        let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
        let last = if text[range.clone()].ends_with('\n') { range.end - 1 } else { range.end };
        let end = text[last..].find('\n').map_or(text.len(), |at| last + at + 1);
        let fix = self.new_string.map(|new| [&text[start..range.start], &new, &text[range.end..end]].concat());
        let (line, text) = (pairls_text::line_number(&text, start), text[start..end].to_owned());
        Ok(Finding {
            number,
            path,
            line,
            fix: fix.filter(|fix| *fix != text),
            text,
            severity: self.severity,
            message: self.message,
        })
    }
}

async fn report(Report { findings }: Report, call: &Call) -> anyhow::Result<Output> {
    let (mut placed, mut output) = (Vec::new(), Output::default());
    for found in findings {
        let place = format!("{}:{}", found.path, found.line);
        match found.placed(call, placed.len() + 1) {
            Ok(finding) => placed.push(finding),
            Err(error) => output.remark(&format!(
                "{place} is not marked, since {error:#}. Report them all again, or tell of it in your answer."
            )),
        }
    }
    output.remark(&format!("{} findings are marked. `/review list` shows them to the user.", placed.len()));
    call.mark_findings(placed);
    Ok(output)
}

struct Review;

impl Command for Review {
    fn usage(&self) -> Usage {
        Usage {
            name: "review",
            arguments: "[BRANCH | #PULL_REQUEST | list | fix NUMBER|all | dismiss NUMBER|all]",
            description: "Have uncommitted work, a branch or a pull request reviewed, and act on the findings",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        let request = arguments.rsplit(['/', '#', '!']).next().filter(|last| last.parse::<u64>().is_ok());
        let request =
            request.filter(|number| arguments.contains("://") || arguments.trim_start_matches(['#', '!']) == *number);
        let subject = match (next_word(arguments), request) {
            (("list", ""), _) => return Ok(listing(context).into()),
            ((verb @ ("fix" | "dismiss"), which), _) if which == "all" || which.parse::<usize>().is_ok() => {
                return settle(context, verb, which).await;
            }
            (_, Some(number)) => format!(
                "pull request {number}. Read it with github_get_pr and github_get_pr_diff or, on GitLab, gitlab_get_pr and \
                 gitlab_list_pr_diffs. The files here may be of another branch, and findings can be marked only where they are the same"
            ),
            (("", _), _) => {
                "the work that is not committed: git_diff against `HEAD`, and the new files that git_status lists"
                    .to_owned()
            }
            ((branch, ""), _) if !branch.starts_with('-') => format!(
                "a branch. If {0} is the one that work is merged into, review git_diff of `{0}...HEAD`. Otherwise review what {0} adds to that one",
                code_span(branch)
            ),
            _ => "what they name in this command".to_owned(),
        };
        let method = include_str!("../../../../assets/prompts/review.md").trim().replace("{subject}", &subject);
        context.say(format!("/review {arguments}").trim_end().to_owned(), method).await
    }
}

fn listing(context: &UserContext) -> View {
    let choice = |Finding { number, path, line, message, fix, .. }| Choice {
        label: format!(
            "{} {number}: {}:{line}",
            if fix.is_some() { "Fix" } else { "Dismiss" },
            context.workspace().show(&path)
        ),
        detail: message,
        command: format!("/review {} {number}", if fix.is_some() { "fix" } else { "dismiss" }),
    };
    match context.engine().changes_of(context.session()).findings().into_iter().map(choice).collect::<Vec<_>>() {
        choices if choices.is_empty() => View::markdown("No finding is open."),
        choices => View::Picker { title: "Finding".to_owned(), choices },
    }
}

async fn settle(context: &UserContext, verb: &str, which: &str) -> anyhow::Result<Sent> {
    let (changes, mut count) = (context.engine().changes_of(context.session()), 0);
    let (chosen, mut kept): (Vec<_>, Vec<_>) =
        changes.findings().into_iter().partition(|finding| which == "all" || finding.number.to_string() == which);
    ensure!(!chosen.is_empty(), Error::invalid("there is no such finding; `/review list` has them"));
    for finding in chosen {
        match changes.fix_for(&finding).filter(|_| verb == "fix") {
            Some(change) => context.change_project(change.into()).await?,
            _ if verb == "dismiss" => {}
            _ if which == "all" => {
                kept.push(finding);
                continue;
            }
            _ => bail!(Error::invalid("that finding has no suggested fix; ask the agent to fix it")),
        }
        count += 1;
    }
    changes.set_findings(kept);
    Ok(View::markdown(format!("{count} {}.", if verb == "fix" { "fixed" } else { "dismissed" })).into())
}
