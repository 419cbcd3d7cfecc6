//! `write`.

use async_trait::async_trait;
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_text::{Change, EditSet, lines};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{changing, read::page, seen::Seen};

pub(super) struct Write;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    #[serde(alias = "file_path", alias = "filePath", alias = "file", alias = "filename")]
    path: String,
    #[serde(alias = "contents", alias = "text", alias = "file_text")]
    content: String,
}

#[async_trait]
impl Tool for Write {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "write",
        aliases: &["write_file", "create", "update_file"],
        description: "Create a new file. It also replaces the whole of a file that you have read, but to change part \
                      of one, edit it.",
        offered: Offered::Always,
    };

    fn effects(&self, arguments: &Arguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(changing(context, &arguments.path))
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.path.clone()
    }

    async fn run(&self, Arguments { path: name, content }: Arguments, call: &Call) -> anyhow::Result<Output> {
        let path = call.workspace().resolve(&name);
        let (seen, count) = (Seen::everything(&content), lines(&content).count());
        let change = match call.workspace().text(&path)? {
            None => Change::create(&path, content),
            Some(base) => {
                if let Some(gap) = Seen::of(call, &path, &base).first_gap() {
                    let mut refusal = page(call, &path, &base, gap..usize::MAX)?;
                    refusal.text.insert_str(
                        0,
                        &format!("Error: {name} has text that you have not seen, so it is unchanged:\n"),
                    );
                    refusal.is_error = true;
                    return Ok(refusal);
                }
                let edits = EditSet::rewrite(&base, 0..base.len(), content.trim_start_matches('\u{FEFF}'));
                Change::Edit { path: path.clone(), base, edits }
            }
        };
        call.commit(change.into()).await?;
        Ok(seen.note_on(format!("Wrote {name} ({count} lines).").into(), &path))
    }
}
