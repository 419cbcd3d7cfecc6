//! From a chat to a reply.

use std::{fs::File, io::BufReader, path::Path, sync::Arc};

use anyhow::{Context, ensure};
use candle_core::{Tensor, quantized::gguf_file::Content};
use llguidance::{
    Matcher, ParserFactory,
    api::TopLevelGrammar,
    earley::SlicedBiasComputer,
    toktrie::{InferenceCapabilities, SimpleVob, TokEnv, TokenizerEnv},
};
use serde_json::{Value, json};

use crate::{shape::Shape, transformer::Transformer, vocabulary::Vocabulary};

/// Larger batches are little faster, and a cancel must wait for one.
const BATCH_TOKENS: usize = 64;
/// At a low temperature, a token this far below the best would never be drawn.
const MAX_SCORE_GAP: f32 = 6.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
}

pub struct Request {
    pub messages: Vec<(Role, String)>,
    /// A JSON Schema that the reply is forced to fit.
    pub schema: Option<Value>,
    pub temperature: f32,
    pub window: usize,
    pub max_tokens: usize,
}

pub enum Event {
    /// This many tokens of the prompt are still to be read.
    Reading(usize),
    /// It may be empty, in the middle of a character.
    Text(String),
}

#[derive(Debug, Default)]
pub struct Completion {
    pub text: String,
    pub is_whole: bool,
    pub prompt_tokens: usize,
    /// How many of those were known from the last request.
    pub cached_tokens: usize,
    pub output_tokens: usize,
}

/// A loaded model, which remembers the last chat so that the next request pays only for what is new.
pub struct Runner {
    transformer: Transformer,
    vocabulary: Arc<Vocabulary>,
    grammars: ParserFactory,
    /// The tokens in the transformer's cache.
    known: Vec<u32>,
    random: fastrand::Rng,
}

impl Runner {
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let file = File::open(path)?;
        let mut content =
            Content::read(&mut BufReader::new(&file)).ok().context("it is no GGUF file, or is cut short")?;
        let (shape, vocabulary) = (Shape::of(&content)?, Arc::new(Vocabulary::of(&mut content)?));
        let environment: TokEnv = vocabulary.clone();
        let mut grammars =
            ParserFactory::new(&environment, InferenceCapabilities::default(), &SlicedBiasComputer::json_slices())?;
        grammars.quiet();
        let transformer = Transformer::load(&content, &file, shape).context("its weights cannot be read")?;
        Ok(Self { transformer, vocabulary, grammars, known: Vec::new(), random: fastrand::Rng::new() })
    }

    /// It stops early if `listen` returns false.
    pub fn complete(&mut self, request: &Request, mut listen: impl FnMut(Event) -> bool) -> anyhow::Result<Completion> {
        let (mut tokens, window) = (self.render(&request.messages), request.window.min(self.transformer.shape.window));
        ensure!(
            tokens.len() < window,
            "the prompt is too long: it has {} tokens, and the window is {window}",
            tokens.len()
        );
        let mut grammar = request.schema.clone().map(|schema| self.grammar(schema)).transpose()?;
        let (prompt_tokens, end) = (tokens.len(), window.min(tokens.len() + request.max_tokens));
        let mut completion =
            Completion { prompt_tokens, cached_tokens: self.shared_with(&tokens), ..Completion::default() };
        let mut shown_bytes = 0;
        while !completion.is_whole && tokens.len() < end {
            // What the schema leaves no choice about is read in one batch, rather than predicted.
            tokens.extend(grammar.iter_mut().flat_map(Matcher::consume_ff_tokens));
            if !grammar.as_ref().is_some_and(Matcher::is_stopped) {
                let Some(state) = self.catch_up(&tokens, &mut listen)? else { break };
                let allowed = grammar.as_mut().map(Matcher::compute_mask_or_eos).transpose()?;
                let token = self.draw(&self.transformer.predict(&state)?, allowed.as_ref(), request.temperature)?;
                completion.is_whole = token == self.vocabulary.turn_end;
                if !completion.is_whole {
                    grammar.iter_mut().try_for_each(|grammar| grammar.consume_token(token))?;
                    tokens.push(token);
                }
            }
            completion.is_whole |= grammar.as_ref().is_some_and(Matcher::is_stopped);
            let bytes = self.vocabulary.tok_trie().decode_ext(&tokens[prompt_tokens..], false);
            completion.text = String::from_utf8_lossy(&bytes).trim_end_matches(char::REPLACEMENT_CHARACTER).to_owned();
            let new =
                completion.text.get(std::mem::replace(&mut shown_bytes, completion.text.len())..).unwrap_or_default();
            if !listen(Event::Text(new.to_owned())) {
                break;
            }
        }
        Ok(Completion { output_tokens: tokens.len() - prompt_tokens, ..completion })
    }

    fn render(&self, messages: &[(Role, String)]) -> Vec<u32> {
        let (vocabulary, mut tokens) = (&self.vocabulary, Vec::new());
        let open = |tokens: &mut Vec<u32>, role: Role| {
            tokens.push(vocabulary.turn_start);
            tokens.extend(vocabulary.encode(["system\n", "user\n", "assistant\n"][role as usize]));
            // An empty thought keeps it from reasoning for minutes.
            if let Some([start, end]) = vocabulary.thought_marks.filter(|_| role == Role::Assistant) {
                tokens.extend([vec![start], vocabulary.encode("\n\n"), vec![end], vocabulary.encode("\n")].concat());
            }
        };
        for (role, text) in messages {
            open(&mut tokens, *role);
            tokens.extend([vocabulary.encode(text), vec![vocabulary.turn_end], vocabulary.encode("\n")].concat());
        }
        open(&mut tokens, Role::Assistant);
        tokens
    }

    fn grammar(&self, mut schema: Value) -> anyhow::Result<Matcher> {
        // Allowed any whitespace, a small model pads its reply with it.
        schema["x-guidance"] = json!({ "whitespace_flexible": false, "lenient": true });
        Ok(Matcher::new(Ok(self.grammars.create_parser(TopLevelGrammar::from_json_schema(schema))?)))
    }

    /// At least the last token is read again, for its state.
    fn shared_with(&self, tokens: &[u32]) -> usize {
        self.known.iter().zip(&tokens[..tokens.len() - 1]).take_while(|(known, token)| known == token).count()
    }

    /// The state after `tokens`, or `None` if the listener has gone.
    fn catch_up(&mut self, tokens: &[u32], listen: &mut impl FnMut(Event) -> bool) -> anyhow::Result<Option<Tensor>> {
        self.known.truncate(self.shared_with(tokens));
        let mut state = None;
        for batch in tokens[self.known.len()..].chunks(BATCH_TOKENS) {
            if !listen(Event::Reading(tokens.len() - self.known.len())) {
                return Ok(None);
            }
            state = Some(self.transformer.read(batch, self.known.len())?);
            self.known.extend(batch);
        }
        Ok(state)
    }

    fn draw(&mut self, scores: &[f32], allowed: Option<&SimpleVob>, temperature: f32) -> anyhow::Result<u32> {
        let scores = &scores[..scores.len().min(self.vocabulary.tok_trie().vocab_size())];
        let open: Vec<_> =
            (0..).zip(scores).filter(|(token, _)| allowed.is_none_or(|allowed| allowed.is_allowed(*token))).collect();
        let best = open.iter().fold(f32::NEG_INFINITY, |best, (_, score)| best.max(**score));
        let likely = open.into_iter().filter(|(_, score)| best - **score < MAX_SCORE_GAP);
        // The highest score with Gumbel noise added is a draw from the softmax.
        let noisy = likely.map(|(token, score)| (token, score - temperature * (-self.random.f32().ln()).ln()));
        noisy.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(token, _)| token).context("the model's output is not numbers")
    }
}
