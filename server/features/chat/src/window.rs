//! `/context`, `/compact` and `/windowSize`: what fills the model's window, and making room in it.

use pairls_agent::{Command, Feature, Usage, UserContext};
use pairls_protocol::{ErrorKind, View, code_span, request::Sent};

const WINDOWS: std::ops::RangeInclusive<u64> = 1_000..=100_000_000;

pub(crate) fn feature() -> Feature {
    Feature::default().command(ShowContext).command(Compact).command(WindowSize)
}

struct ShowContext;

impl Command for ShowContext {
    fn usage(&self) -> Usage {
        Usage { name: "context", arguments: "", description: "Show what fills the model's window" }
    }

    async fn run(&self, context: &UserContext, _: &str) -> anyhow::Result<Sent> {
        let (model, parts) = (context.model().await?, context.session().window_parts());
        if parts.is_empty() {
            return Ok(View::markdown("The model has not been sent anything in this chat yet.").into());
        }
        let used = ("In all".to_owned(), parts.iter().map(|(_, tokens)| tokens).sum());
        let trigger = context.compacts_at(&model).map(|tokens| ("Compacted at".to_owned(), tokens));
        let rows = parts
            .into_iter()
            .chain([used])
            .chain(trigger)
            .chain([(format!("Window of {}", model.name()), model.window())]);
        let row = |(name, tokens): (String, u64)| {
            vec![name, tokens.to_string(), format!("{:.1}%", 100.0 * tokens as f64 / model.window().max(1) as f64)]
        };
        let columns = ["Part", "Tokens, about", "Of the window"].map(String::from).into();
        Ok(View::Table { columns, rows: rows.map(row).collect() }.into())
    }
}

struct Compact;

impl Command for Compact {
    fn usage(&self) -> Usage {
        Usage { name: "compact", arguments: "[WHAT TO KEEP]", description: "Summarise the chat now, to make room" }
    }

    fn aliases(&self) -> &'static [&'static str] {
        &["compress"]
    }

    async fn run(&self, context: &UserContext, focus: &str) -> anyhow::Result<Sent> {
        if context.session().turns().is_empty() {
            return Ok(View::markdown("There is nothing to compact.").into());
        }
        context.start_compaction(format!("/compact {focus}").trim_end().to_owned(), focus.to_owned()).await
    }
}

struct WindowSize;

impl Command for WindowSize {
    fn usage(&self) -> Usage {
        Usage {
            name: "windowSize",
            arguments: "[TOKENS]",
            description: "Show or set the size of this model's context window",
        }
    }

    async fn run(&self, context: &UserContext, size: &str) -> anyhow::Result<Sent> {
        let model = context.model().await?;
        let shown = code_span(&model.name());
        if size.is_empty() {
            return Ok(View::markdown(format!("The window of {shown} is {} tokens.", model.window())).into());
        }
        let tokens = parse(size).ok_or_else(|| {
            ErrorKind::Invalid.because("a window is from 1,000 to 100,000,000 tokens, written as `64000` or `64k`")
        })?;
        let key = ["provider", &model.provider.name, "models", &model.alias, "limit", "context"];
        context.engine().sources().save(&key, &tokens.into())?;
        let is_taken = context.reloaded().await?.model().await?.window() == tokens;
        Ok(View::markdown(match is_taken {
            true => format!("The window of {shown} is {tokens} tokens from the next turn on."),
            false => {
                "The setting is saved, but the project's settings, the editor's options or `--config` override it."
                    .to_owned()
            }
        })
        .into())
    }
}

fn parse(size: &str) -> Option<u64> {
    let size = size.to_lowercase().replace([',', '_'], "");
    let with_unit =
        [('k', 1_000), ('m', 1_000_000)].into_iter().find_map(|(unit, scale)| Some((size.strip_suffix(unit)?, scale)));
    let (digits, scale) = with_unit.unwrap_or((&size, 1));
    digits.parse::<u64>().ok()?.checked_mul(scale).filter(|tokens| WINDOWS.contains(tokens))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_is_read_as_people_write_it() {
        assert_eq!(["64000", "64K", "128,000", "1m"].map(super::parse), [64_000, 64_000, 128_000, 1_000_000].map(Some));
        assert_eq!(["12", "-5", "k", "99999999999999999m"].map(super::parse), [None; 4]);
    }
}
