//! A short real conversation that tries each thing that pairls needs of a provider.

use std::time::Instant;

use base64::{Engine, prelude::BASE64_STANDARD};
use pairls_protocol::{
    Usage,
    models::{Check, Trial, Verdict},
};
use serde_json::json;

use crate::{
    Block, Error, Image, Level, Message, Model, Progress, Prompt, Reply, Thinking, ToolResult, ToolSpec, settings::Api,
};

const SYSTEM: &str = "You are being tested. Follow each instruction exactly, and be brief.";
/// Providers cache no prompt that is shorter than about 4,000 tokens.
const CACHED_LINES: usize = 400;
/// A CPU would take minutes over the long prompt, and caches any.
const CACHED_LINES_IF_SELF_HOSTED: usize = 20;
const OUTPUT_TOKENS_IF_SELF_HOSTED: u64 = 768;
const EXPECTED_USAGE: Usage =
    Usage { input_tokens: 13_000, output_tokens: 2_000, cache_read_tokens: 0, cache_write_tokens: 0 };
const CODES: [(&str, &str); 2] = [("Oslo", "4711"), ("Lima", "9052")];

type Finding = Result<(Verdict, String), Error>;

impl Model {
    /// What a trial would be of, and cost.
    pub fn plan_trial(&self) -> Trial {
        Trial {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            model: self.name(),
            format: format!("{:?}", self.api).to_lowercase(),
            usage: EXPECTED_USAGE,
            cost_usd: self.price.map(|price| price.of(EXPECTED_USAGE)),
            checks: Vec::new(),
            notes: self.download().into_iter().collect(),
        }
    }

    pub async fn run_trial(&self) -> Trial {
        let mut examiner = Examiner { model: self.clone(), usage: Usage::default(), notes: Vec::new(), chunks: 0 };
        if self.provider.preset.is_self_hosted {
            examiner.model.limit.output.get_or_insert(OUTPUT_TOKENS_IF_SELF_HOSTED);
        }
        let mut checks = vec![check("stream", examiner.stream().await)];
        // The others would only repeat the error.
        if checks[0].verdict != Verdict::Failed {
            checks.push(check("parallel calls", examiner.calls().await));
            checks.push(check("image", examiner.image().await));
            checks.push(check("caching", examiner.caching().await));
            checks.push(check("reasoning", examiner.reasoning().await));
        }
        let Examiner { usage, notes, .. } = examiner;
        Trial { usage, cost_usd: self.price.map(|price| price.of(usage)), checks, notes, ..self.plan_trial() }
    }
}

fn check(name: &str, finding: Finding) -> Check {
    let (verdict, detail) = finding.unwrap_or_else(|error| (Verdict::Failed, error.message));
    Check { name: name.to_owned(), verdict, detail }
}

fn found(verdict: Verdict, detail: impl Into<String>) -> Finding {
    Ok((verdict, detail.into()))
}

struct Examiner {
    model: Model,
    usage: Usage,
    notes: Vec<String>,
    /// In how many pieces the last reply came.
    chunks: usize,
}

impl Examiner {
    async fn ask(&mut self, system: &str, tools: &[ToolSpec], messages: &[Message]) -> Result<Reply, Error> {
        self.chunks = 0;
        let mut listener = |progress| match progress {
            Progress::Chunk(..) => self.chunks += 1,
            Progress::Warning(note) if !self.notes.contains(&note) => self.notes.push(note),
            _ => {}
        };
        let reply =
            self.model.complete(Prompt { system, tools, messages }, &mut Default::default(), &mut listener).await?;
        self.usage += reply.usage;
        Ok(reply)
    }

    async fn stream(&mut self) -> Finding {
        let started = Instant::now();
        let reply = self.ask(SYSTEM, &[], &[said("Count from one to twenty, in words.")]).await?;
        let seconds = started.elapsed().as_secs_f64();
        match (self.chunks, reply.usage.output_tokens) {
            (0, _) => found(Verdict::Failed, "the reply was empty"),
            (1, _) => found(Verdict::Doubtful, format!("the reply came in one piece, after {seconds:.1} s")),
            (_, 0) => found(Verdict::Doubtful, "the reply was streamed, but no tokens were counted"),
            (chunks, tokens) => {
                found(Verdict::Passed, format!("{tokens} tokens came in {chunks} pieces, in {seconds:.1} s"))
            }
        }
    }

    async fn calls(&mut self) -> Finding {
        let request = "Call `door_code` for Oslo and for Lima, both at once. Then tell me the two codes.";
        let (calls, answer) = self.converse_with_a_tool(request).await?;
        let (calls, has_read) = (Block::calls_of(&calls).count(), CODES.iter().any(|(_, code)| answer.contains(code)));
        match calls {
            0 => found(Verdict::Doubtful, "the model answered without calling the tool"),
            1 if self.model.is_small => {
                found(Verdict::Passed, "a call and its result were taken; a small model makes one at a time")
            }
            1 => found(Verdict::Doubtful, "a call and its result were taken, but the model made only one"),
            _ if has_read => {
                found(Verdict::Passed, format!("{calls} calls came in one reply, and their results were read"))
            }
            _ => found(Verdict::Doubtful, "the results of the calls were taken, but the answer does not have them"),
        }
    }

    async fn image(&mut self) -> Finding {
        if !self.model.sees_images {
            return found(Verdict::Skipped, "the model takes no images");
        }
        let square = pairls_images::RgbImage::from_pixel(64, 64, pairls_images::Rgb([0, 160, 0]));
        let png = pairls_images::png(&square.into()).map_err(|error| Error::fatal(error.to_string()))?;
        let image = Image { media_type: "image/png".to_owned(), base64: BASE64_STANDARD.encode(png) };
        match self.ask(SYSTEM, &[], &[Message::Images(vec![image]), said("Which colour is this image?")]).await {
            Ok(reply) if Block::text_of(&reply.blocks).to_lowercase().contains("green") => {
                found(Verdict::Passed, "it named the colour")
            }
            Ok(_) => found(Verdict::Doubtful, "the image was taken, but the model did not name its colour"),
            Err(error) if error.may_be_about_images() => {
                found(Verdict::Doubtful, format!("chats will go on without images: {error}"))
            }
            Err(error) => Err(error),
        }
    }

    async fn caching(&mut self) -> Finding {
        if self.model.api == Api::Ollama {
            return found(Verdict::Skipped, "Ollama does not report it");
        }
        let lines = if self.model.provider.preset.is_self_hosted { CACHED_LINES_IF_SELF_HOSTED } else { CACHED_LINES };
        let filler: String = (0..lines)
            .map(|line| format!("\nShelf {line} of the archive holds {} boxes of letters.", line * 7 % 90))
            .collect();
        let (system, mut messages) = (format!("{SYSTEM}{filler}"), vec![said("Say OK.")]);
        self.ask(&system, &[], &messages).await?;
        messages.extend([Message::Assistant(vec![Block::text("OK.")]), said("Say it again.")]);
        let usage = self.ask(&system, &[], &messages).await?.usage;
        let verdict = if usage.cache_read_tokens > 0 { Verdict::Passed } else { Verdict::Doubtful };
        found(
            verdict,
            format!(
                "{} of the second request's {} tokens came from the cache",
                usage.cache_read_tokens,
                usage.prompt_tokens()
            ),
        )
    }

    /// Providers are strictest about the reasoning that goes back to them beside a call.
    async fn reasoning(&mut self) -> Finding {
        if self.model.levels.as_ref().is_some_and(Vec::is_empty) {
            return found(Verdict::Skipped, "the model does not reason");
        }
        self.model.thinking = Thinking { level: Level::Medium, ..Thinking::default() };
        self.model.is_small = false;
        let request = "If 391 is a prime, call `door_code` for Oslo. If it is not, call it for Lima.";
        let (blocks, _) = self.converse_with_a_tool(request).await?;
        let has_reasoned = blocks.iter().any(|block| matches!(block, Block::Reasoning { .. }));
        match (has_reasoned, Block::calls_of(&blocks).next()) {
            (false, _) => found(Verdict::Doubtful, "the request was taken, but no reasoning came"),
            (true, None) => found(Verdict::Doubtful, "reasoning came, but no call to send it back with"),
            (true, Some(_)) => found(Verdict::Passed, "reasoning came, and was taken back beside its call"),
        }
    }

    /// The first reply, and the answer that follows the results of its calls.
    async fn converse_with_a_tool(&mut self, request: &str) -> Result<(Vec<Block>, String), Error> {
        let parameters =
            json!({ "type": "object", "properties": { "city": { "type": "string" } }, "required": ["city"] });
        let description = "Gives the code of the office door in a city.".to_owned();
        let tools = [ToolSpec { name: "door_code".to_owned(), description, parameters, follows: None }];
        let mut blocks = self.ask(SYSTEM, &tools, &[said(request)]).await?.blocks;
        let mut results = Vec::new();
        for call in blocks.iter_mut().filter_map(|block| if let Block::Call(call) = block { Some(call) } else { None })
        {
            if call.id.is_empty() {
                call.id = crate::ToolCall::fresh_id();
            }
            let code = CODES
                .iter()
                .find(|(city, _)| call.arguments.to_string().contains(city))
                .map_or("unknown", |(_, code)| code);
            let (call_id, name) = (call.id.clone(), call.name.clone());
            results.push(Message::Tool(ToolResult {
                call_id,
                name,
                text: code.to_owned(),
                is_error: false,
                images: Vec::new(),
            }));
        }
        if results.is_empty() {
            return Ok((blocks, String::new()));
        }
        let messages = [vec![said(request), Message::Assistant(blocks.clone())], results].concat();
        Ok((blocks, Block::text_of(&self.ask(SYSTEM, &tools, &messages).await?.blocks)))
    }
}

fn said(text: &str) -> Message {
    Message::User(text.to_owned())
}
