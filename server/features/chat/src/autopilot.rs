//! `/autopilot`: the agent works on by itself until it is done, within limits.

use pairls_agent::{Autopilot, Command, Context, Feature, Usage, UserContext, next_word};
use pairls_protocol::{
    Error, ErrorKind, Limits, View,
    request::{SendMessage, Sent},
};

pub(crate) fn feature() -> Feature {
    Feature::default().command(Switch).briefing(|context| {
        let is_told = is_on(context) && context.session().depth() == 0 && !context.has_small_model();
        is_told.then(|| include_str!("../../../../assets/prompts/autopilot.md").trim().to_owned())
    })
}

fn is_on(context: &Context) -> bool {
    context.session().choice::<Autopilot>().0.is_some()
}

struct Switch;

impl Command for Switch {
    fn usage(&self) -> Usage {
        Usage {
            name: "autopilot",
            arguments: "on [--max-steps N] [--max-tokens N] [--max-time SECONDS] [--max-cost USD] [TASK] | off",
            description: "Let the agent work on by itself until it is done",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        match next_word(arguments) {
            ("", _) => {}
            ("off", "") => context.choose(Autopilot(None)).await?,
            ("on", rest) => {
                let (limits, task) = parse(rest)?;
                context.choose(Autopilot(Some(limits))).await?;
                if !task.is_empty() {
                    return Ok(context.engine().request(SendMessage::new(context.session().id(), task)).await?);
                }
            }
            _ => return Err(ErrorKind::Invalid.because("/autopilot takes `on` or `off`").into()),
        }
        if !is_on(context) {
            return Ok(View::markdown("Autopilot is off.").into());
        }
        Ok(View::markdown(format!(
            "Autopilot is on until a turn has ended, within {}. Edits are applied for later review. A command that no \
             rule allows still asks.",
            context.limits()
        ))
        .into())
    }
}

/// The limits, and the text after them.
fn parse(mut text: &str) -> Result<(Limits, &str), Error> {
    let mut limits = Limits::default();
    while text.starts_with("--") {
        let (flag, rest) = next_word(text);
        let (flag, (value, rest)) =
            flag.split_once('=').map_or_else(|| (flag, next_word(rest)), |(flag, value)| (flag, (value, rest)));
        let wrong = || ErrorKind::Invalid.because(format!("{flag} takes a number above 0"));
        let count = || value.parse().ok().filter(|count| *count > 0).map(Some).ok_or_else(wrong);
        match flag {
            "--max-steps" => limits.steps = count()?,
            "--max-tokens" => limits.tokens = count()?,
            "--max-time" => limits.seconds = count()?,
            "--max-cost" => limits.usd = Some(Limits::dollars(value).ok_or_else(wrong)?),
            _ => {
                return Err(
                    ErrorKind::Invalid.because("the limits are --max-steps, --max-tokens, --max-time and --max-cost")
                );
            }
        }
        text = rest;
    }
    Ok((limits, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_come_before_the_task() {
        let (limits, task) = parse("--max-time 90  --max-cost=$1.5 Fix --all\nof it").unwrap();
        assert_eq!((limits.to_string().as_str(), task), ("90 s, $1.5", "Fix --all\nof it"));
        assert!(["--max-steps", "--max-steps 0", "--max-cost nan", "--fast 1"].iter().all(|text| parse(text).is_err()));
    }
}
