//! `ask_user`.

use anyhow::ensure;
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_protocol::CallKind;
use pairls_protocol::Question;
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_OPTIONS: usize = 9;

pub(super) struct AskUser;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    #[schemars(required)]
    question: Option<String>,
    /// Answers to pick from. The user can also write their own.
    #[serde(default)]
    options: Vec<String>,
    #[serde(default)]
    #[schemars(extend("unlisted" = true))]
    questions: Vec<OneOfMany>,
}

/// As other agents have their models ask.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("comments" = ["header", "id"]))]
struct OneOfMany {
    question: String,
    #[serde(default)]
    options: Vec<Offer>,
    #[serde(default)]
    #[schemars(extend("aliases" = ["multiple"]))]
    multi_select: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Offer {
    Plain(String),
    Described { label: String, description: Option<String> },
}

impl Arguments {
    fn questions(&self) -> Vec<Question> {
        let label = |offer: &Offer| match offer {
            Offer::Described { label, description: Some(description) } => format!("{label}: {description}"),
            Offer::Described { label, .. } | Offer::Plain(label) => label.clone(),
        };
        let others = self.questions.iter().map(|asked| {
            let hint = if asked.multi_select { " To choose several, write them out." } else { "" };
            (asked.question.clone() + hint, asked.options.iter().map(label).collect())
        });
        let all = self.question.iter().map(|text| (text.clone(), self.options.clone())).chain(others);
        all.map(|(text, options)| Question { text, options, ..Question::default() }).collect()
    }
}

impl Tool for AskUser {
    type Arguments = Arguments;

    const KIND: Option<CallKind> = Some(CallKind::Ask);
    const ABOUT: About = About {
        name: "ask_user",
        aliases: &["question", "ask_user_question", "request_user_input"],
        description: "Ask the user a question, and wait for the answer. Never ask for a password or a key.",
        offered: Offered::UnlessSmall,
    };

    fn effects(&self, arguments: &Arguments, _: &Context) -> anyhow::Result<Vec<Effect>> {
        let questions = arguments.questions();
        ensure!(!questions.is_empty(), "`question` is missing");
        for Question { text, options, .. } in questions {
            ensure!(!text.trim().is_empty(), "the question is empty");
            ensure!(options.len() <= MAX_OPTIONS, "give at most {MAX_OPTIONS} options");
        }
        Ok(vec![Effect::Internal])
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.questions().into_iter().map(|question| question.text).collect::<Vec<_>>().join("\n")
    }

    async fn run(&self, arguments: Arguments, call: &Call) -> anyhow::Result<Output> {
        if !call.is_attended() {
            return Ok("Nobody is there to answer. Choose for yourself, and say what you assumed.".to_owned().into());
        }
        let mut output = Output::default();
        for question in arguments.questions() {
            match call.ask(question).await? {
                Some(answer) => output.remark(&format!("The user answers: {answer}")),
                None => return Ok(output.with_remark("The user did not answer.")),
            }
        }
        Ok(output)
    }
}
