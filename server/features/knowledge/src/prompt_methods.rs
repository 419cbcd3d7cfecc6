//! `/opt`: sets a request in one of twelve frames. No model is asked.

use pairls_agent::{Command, Feature, Usage, UserContext};
use pairls_protocol::{
    Error, View, code_block,
    request::{OptimizePrompt, Optimized, Sent},
};

/// Each starts with a line `=== name: description`, and has `{request}` once.
const METHODS: &str = include_str!("../../../../assets/prompts/methods.txt");

pub(crate) fn feature() -> Feature {
    Feature::default().command(Optimise).request(|_, request| async move { Ok(optimize(&request)?) })
}

struct Method {
    name: &'static str,
    description: &'static str,
    template: &'static str,
}

fn methods() -> impl Iterator<Item = Method> {
    METHODS.split("=== ").filter_map(|section| {
        let (heading, template) = section.split_once('\n')?;
        heading.split_once(": ").map(|(name, description)| Method { name, description, template })
    })
}

fn optimize(OptimizePrompt { method: name, prompt }: &OptimizePrompt) -> Result<Optimized, Error> {
    let plain = |name: &str| name.replace(['-', '_'], "").to_lowercase();
    let Some(method) = methods().find(|method| plain(method.name) == plain(name)) else {
        let names: Vec<_> = methods().map(|method| method.name).collect();
        return Err(Error::invalid(format!("there is no method `{name}`; there are {}", names.join(", "))));
    };
    if prompt.trim().is_empty() {
        return Err(Error::invalid(format!("give the request too: /opt {name} REQUEST")));
    }
    Ok(Optimized { method: method.name.to_owned(), result: method.template.replace("{request}", prompt.trim()) })
}

struct Optimise;

impl Command for Optimise {
    fn usage(&self) -> Usage {
        Usage {
            name: "opt",
            arguments: "[METHOD REQUEST]",
            description: "Rewrite a request with one of twelve prompt templates",
        }
    }

    async fn run(&self, _: &UserContext, words: &str) -> anyhow::Result<Sent> {
        if ["", "help"].contains(&words) {
            let rows = methods().map(|method| vec![method.name.to_owned(), method.description.to_owned()]).collect();
            return Ok(View::Table { columns: vec!["Method".into(), "What it adds".into()], rows }.into());
        }
        let (method, prompt) = pairls_agent::next_word(words);
        let optimized = optimize(&OptimizePrompt { method: method.to_owned(), prompt: prompt.to_owned() })?;
        Ok(View::markdown(code_block("text", &optimized.result)).into())
    }
}
