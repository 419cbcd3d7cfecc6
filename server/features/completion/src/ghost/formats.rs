//! How each kind of model is asked to fill in the middle.

use std::{fmt::Write, sync::Arc};

use pairls_agent::Models;
use pairls_llm::{Fill, FillApi, Filled, Model};

use crate::{
    cursor::{Around, is_word},
    settings::Format,
};

const LINE_TOKENS: u32 = 64;
const BLOCK_TOKENS: u32 = 192;

/// Parts of models' names, without their punctuation. The first that matches counts.
const FAMILIES: [(&str, Format); 11] = [
    ("deepseekcoder", Format::DeepseekCoder),
    ("seedcoder", Format::Seed),
    ("codegemma", Format::Codegemma),
    ("codellama", Format::Codellama),
    ("codestral", Format::Codestral),
    ("starcoder", Format::Starcoder),
    ("stablecode", Format::Starcoder),
    ("granitecode", Format::Starcoder),
    ("granite", Format::Granite),
    ("codeqwen", Format::Starcoder),
    ("qwen", Format::Qwen),
];

/// A family's special tokens, in the order in which they stand in its prompt.
struct Tokens {
    fill: [&'static str; 3],
    /// Stands before each file's name, if the family was trained on whole repositories.
    file: Option<&'static str>,
    stop: &'static [&'static str],
}

const PIPED: [&str; 3] = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"];
const QWEN: Tokens = Tokens {
    fill: PIPED,
    file: Some("<|file_sep|>"),
    stop: &["<|endoftext|>", "<|file_sep|>", PIPED[0], PIPED[1], PIPED[2], "<|fim_pad|>", "<|im_end|>"],
};
const GRANITE: Tokens = Tokens { fill: PIPED, file: None, stop: &["<|end_of_text|>", PIPED[0], PIPED[1], PIPED[2]] };
const CODEGEMMA: Tokens =
    Tokens { fill: PIPED, file: None, stop: &["<|file_separator|>", PIPED[0], PIPED[1], PIPED[2]] };
const STARCODER: Tokens = Tokens {
    fill: ["<fim_prefix>", "<fim_suffix>", "<fim_middle>"],
    file: None,
    stop: &["<|endoftext|>", "<file_sep>", "<fim_prefix>", "<fim_suffix>", "<fim_middle>"],
};
const DEEPSEEK_CODER: Tokens = Tokens {
    fill: ["<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"],
    file: None,
    stop: &["<｜end▁of▁sentence｜>", "<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"],
};
const CODELLAMA: Tokens =
    Tokens { fill: ["<PRE> ", " <SUF>", " <MID>"], file: None, stop: &["<EOT>", "<PRE>", "<SUF>", "<MID>"] };
const SEED: Tokens = Tokens {
    fill: ["<[fim-suffix]>", "<[fim-prefix]>", "<[fim-middle]>"],
    file: None,
    stop: &["<[end▁of▁sentence]>", "<[fim-suffix]>", "<[fim-prefix]>", "<[fim-middle]>"],
};
const CODESTRAL: Tokens =
    Tokens { fill: ["[SUFFIX]", "[PREFIX]", ""], file: None, stop: &["</s>", "[SUFFIX]", "[PREFIX]"] };

fn family_of(model: &Model) -> Option<Format> {
    let name = model.id.to_lowercase().replace(|char: char| !char.is_alphanumeric(), "");
    FAMILIES.iter().find(|(part, _)| name.contains(part)).map(|(_, family)| *family)
}

/// As far as its name tells.
pub(crate) fn is_trained_to_fill(model: &Model) -> bool {
    family_of(model).is_some()
}

pub(crate) fn choose_format(model: &Model) -> Format {
    let family = family_of(model).filter(|_| model.takes_raw_prompts());
    match (model.fill_api(), family) {
        (Some(FillApi::Infill), _) => Format::Infill,
        (Some(FillApi::Mistral), _) => Format::Mistral,
        (Some(FillApi::DeepSeek), _) => Format::Deepseek,
        // With the family's own tokens, other files can be told apart, and the model's template does not matter.
        (_, Some(family)) => family,
        (Some(FillApi::Ollama), None) if model.id.contains("code") => Format::Ollama,
        _ => Format::Chat,
    }
}

pub(crate) struct Question {
    /// Of the file that the cursor is in.
    pub(crate) name: String,
    /// Names and texts.
    pub(crate) files: Vec<(String, String)>,
    pub(crate) around: Around,
}

impl Question {
    pub(crate) async fn put_to(
        &self,
        models: &Models,
        model: &Arc<Model>,
        format: Format,
        is_enough: impl Fn(&str) -> bool,
    ) -> anyhow::Result<Filled> {
        let Some(fill) = self.as_fill(format) else { return self.put_in_chat(models, model).await };
        let max_tokens = if self.around.rest_of_line().trim().is_empty() { BLOCK_TOKENS } else { LINE_TOKENS };
        let mut filled = model.fill(&fill, max_tokens, is_enough).await.map_err(|error| {
            let is_unable =
                matches!(error.status, Some(404 | 405 | 501)) || error.message.contains("does not support insert");
            let advice = "; if this model cannot fill in the middle, set `completion.format` to `chat`";
            anyhow::anyhow!("{}{}", error.message.trim_end_matches('.'), if is_unable { advice } else { "" })
        })?;
        // Not every server stops where it is told to.
        if let Fill::Raw { stop, .. } = fill
            && let Some(end) = stop.iter().filter_map(|token| filled.text.find(token)).min()
        {
            filled.text.truncate(end);
            filled.is_cut = false;
        }
        Ok(filled)
    }

    fn as_fill(&self, format: Format) -> Option<Fill<'_>> {
        let Around { before, after } = &self.around;
        let between = |api, prefix| Fill::Between { api, prefix, suffix: after, files: &self.files };
        let raw = |Tokens { fill: [first, second, third], file, stop }, is_suffix_first| {
            let (start, prefix) = match file {
                Some(token) if !self.files.is_empty() => (self.files_after(token), before.clone()),
                _ => (String::new(), self.commented_files() + before),
            };
            let [one, other] = if is_suffix_first { [after, &prefix] } else { [&prefix, after] };
            Fill::Raw { prompt: [&start, first, one, second, other, third].concat(), stop }
        };
        Some(match format {
            Format::Infill => between(FillApi::Infill, before.clone()),
            Format::Ollama => between(FillApi::Ollama, self.commented_files() + before),
            Format::Mistral => between(FillApi::Mistral, self.commented_files() + before),
            Format::Deepseek => between(FillApi::DeepSeek, self.commented_files() + before),
            Format::Qwen => raw(QWEN, false),
            Format::Granite => raw(GRANITE, false),
            Format::Codegemma => raw(CODEGEMMA, false),
            Format::Starcoder => raw(STARCODER, false),
            Format::DeepseekCoder => raw(DEEPSEEK_CODER, false),
            Format::Codellama => raw(CODELLAMA, false),
            Format::Codestral => raw(CODESTRAL, true),
            Format::Seed => raw(SEED, true),
            Format::Prefix => Fill::Raw { prompt: self.commented_files() + before, stop: &["<|endoftext|>"] },
            Format::Chat => return None,
        })
    }

    fn files_after(&self, token: &str) -> String {
        let files: String =
            self.files.iter().flat_map(|(name, text)| [token, name, "\n", text.trim_end(), "\n"]).collect();
        format!("<|repo_name|>project\n{files}{token}{}\n", self.name)
    }

    /// For a model that knows only one file. As comments, the others do not pass for its start.
    fn commented_files(&self) -> String {
        let mark = match self.name.rsplit('.').next() {
            Some("py" | "pyi" | "rb" | "sh" | "bash" | "toml" | "yaml" | "yml" | "tf" | "cmake" | "r" | "pl") => "#",
            Some("lua" | "sql" | "hs") => "--",
            _ => "//",
        };
        let mut comments = String::new();
        for (name, text) in &self.files {
            let _ = writeln!(comments, "{mark} From {name}:");
            comments.extend(text.lines().flat_map(|line| [mark, " ", line, "\n"]).chain(["\n"]));
        }
        comments
    }

    async fn put_in_chat(&self, models: &Models, model: &Arc<Model>) -> anyhow::Result<Filled> {
        let own = (self.name.clone(), format!("{}<CURSOR>{}", self.around.before, self.around.after));
        let files = self
            .files
            .iter()
            .chain([&own])
            .map(|(name, text)| format!("{name}:\n{}", pairls_protocol::code_block("", text)));
        // What is typed goes to the model that the user named for that, and to no other.
        let mut model = Model::clone(model);
        model.fallbacks.clear();
        (model.thinking.enabled, model.limit.output) = (Some(false), Some(4 * u64::from(BLOCK_TOKENS)));
        let instructions = include_str!("../../../../../assets/prompts/completion.md");
        let answer = models.ask(model.into(), instructions, &files.collect::<Vec<_>>().join("\n\n")).await?;
        Ok(Filled {
            text: insertion_in(&answer.text, &self.around.before).to_owned(),
            is_cut: answer.is_cut,
            usage: answer.usage,
        })
    }
}

/// Chat models introduce their answer, wrap it, and begin with some of what is already there.
fn insertion_in<'a>(reply: &'a str, before: &str) -> &'a str {
    let code = pairls_text::unfenced(&reply[reply.find("```").unwrap_or(0)..]);
    let inline = code.trim().strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    let code = inline.filter(|inner| !inner.contains(['`', '$', '\n'])).unwrap_or(code);
    let bare = code.trim_start();
    let starts = before.char_indices().filter(|&(at, char)| is_word(char) && !before[..at].ends_with(is_word));
    starts
        .map(|(at, _)| &before[at..])
        .find_map(|echo| bare.strip_prefix(echo).filter(|_| echo.len() > 1))
        .unwrap_or(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(format: Format, files: &[(&str, &str)], expected: &str) {
        let files = files.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect();
        let question = Question { name: "a.py".to_owned(), files, around: Around::drawn("P|S") };
        let Some(Fill::Raw { prompt, .. }) = question.as_fill(format) else { panic!("it has no raw prompt") };
        assert_eq!(prompt, expected);
    }

    #[test]
    fn each_family_gets_its_own_tokens() {
        check(Format::Qwen, &[], "<|fim_prefix|>P<|fim_suffix|>S<|fim_middle|>");
        check(Format::Starcoder, &[], "<fim_prefix>P<fim_suffix>S<fim_middle>");
        check(Format::DeepseekCoder, &[], "<\u{FF5C}fim\u{2581}begin｜>P<｜fim▁hole｜>S<｜fim▁end｜>");
        check(Format::Codestral, &[], "[SUFFIX]S[PREFIX]P");
        check(Format::Codellama, &[], "<PRE> P <SUF>S <MID>");
        check(Format::Seed, &[], "<[fim-suffix]>S<[fim-prefix]>P<[fim-middle]>");
    }

    #[test]
    fn a_chat_models_wrapping_and_echo_go() {
        assert_eq!(insertion_in("Here it is:\n```py\nos.path.join(a)\n```", "x = os.pa"), "th.join(a)\n");
        assert_eq!(insertion_in("`f(a, b)`", "x = f("), "a, b)");
        assert_eq!(insertion_in("`${a}`", "x = "), "`${a}`");
    }

    #[test]
    fn other_files_come_first() {
        let repository = "<|repo_name|>project\n<|file_sep|>b.py\nB\n<|file_sep|>a.py\n";
        check(Format::Qwen, &[("b.py", "B\n")], &format!("{repository}<|fim_prefix|>P<|fim_suffix|>S<|fim_middle|>"));
        check(Format::Prefix, &[("b.py", "B\n")], "# From b.py:\n# B\n\nP");
    }
}
