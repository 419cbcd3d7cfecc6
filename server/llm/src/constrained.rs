//! Tool use for small models: a JSON Schema forces each reply to be exactly one call, or the answer.
//!
//! Left to themselves they edit a file before reading it, or describe calls instead of making them.

use serde_json::{Map, Value, json};

use crate::{Block, Message, Prompt, Reply, Stop, ToolCall, ToolResult, ToolSpec};

/// The call that ends a turn.
const ANSWER: &str = "answer";
const MAX_NAMED_FILES: usize = 8;

/// A prompt with its tools described in words, and its earlier calls written as the replies that the schema allows.
pub(crate) struct Constrained {
    system: String,
    messages: Vec<Message>,
    schema: Value,
}

impl Constrained {
    pub(crate) fn new(prompt: Prompt) -> Self {
        let answer = ToolSpec {
            name: ANSWER.to_owned(),
            description: "Reply to the user and stop, once the work is done.".to_owned(),
            parameters: json!({ "properties": { "text": { "type": "string", "minLength": 1 } }, "required": ["text"] }),
            follows: None,
        };
        let tools: Vec<_> = prompt.tools.iter().chain([&answer]).collect();
        let listing: String = tools.iter().map(|tool| describe(tool)).collect();
        let open = || tools.iter().filter(|tool| is_open(tool, prompt)).map(|tool| schema_of_call(tool)).collect();
        let calls: Vec<_> = opening_call(prompt).map_or_else(open, |call| vec![call]);
        let instructions = include_str!("../../../assets/prompts/constrained.md");
        Self {
            system: format!("{}\n\n{instructions}{listing}", prompt.system),
            messages: prompt.messages.iter().map(in_words).collect(),
            schema: json!({ "anyOf": calls }),
        }
    }

    pub(crate) fn prompt(&self) -> Prompt<'_> {
        Prompt { system: &self.system, tools: &[], messages: &self.messages }
    }

    pub(crate) fn schema(&self) -> &Value {
        &self.schema
    }

    /// Turns the JSON back into a call or an answer. A server that ignored the schema is taken at its word.
    pub(crate) fn read(mut reply: Reply) -> Reply {
        let text = Block::text_of(&reply.blocks);
        let call: Value = serde_json::from_str(&text).unwrap_or_default();
        let block = match (call["name"].as_str(), &call["arguments"]) {
            (Some(ANSWER), arguments) => {
                arguments["text"].as_str().filter(|text| !text.trim().is_empty()).map(Block::text)
            }
            (Some(name), arguments @ Value::Object(_)) => Some(Block::Call(ToolCall::new(name, arguments.clone()))),
            _ if reply.stop == Stop::OutputLimit => None,
            _ => return reply,
        };
        reply.blocks = block.into_iter().collect();
        reply
    }
}

/// A chat whose first message names files starts with a look at one of them, which the model would search for instead.
fn opening_call(prompt: Prompt) -> Option<Value> {
    let [Message::User(request)] = prompt.messages else { return None };
    let is_file_name = |word: &&str| {
        let (stem, extension) = word.rsplit_once('.').unwrap_or_default();
        stem.len() > 1 && (1..=4).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    let words = request.split(|char: char| !char.is_alphanumeric() && !"/._-".contains(char));
    let names: Vec<_> =
        words.map(|word| word.trim_end_matches('.')).filter(is_file_name).take(MAX_NAMED_FILES).collect();
    let first = prompt.tools.iter().find_map(|tool| tool.follows.as_ref()).filter(|_| !names.is_empty())?;
    let mut call = schema_of_call(prompt.tools.iter().find(|tool| tool.name == *first)?);
    call["properties"]["arguments"]["properties"] = json!({ "path": { "enum": names } });
    Some(call)
}

/// Whether the next reply may be this call. The schema is not part of the prompt, so changing it costs no cache.
fn is_open(tool: &ToolSpec, prompt: Prompt) -> bool {
    let latest_first = prompt.messages.iter().rev();
    let this_turn =
        latest_first.clone().take_while(|message| !matches!(message, Message::User(_))).filter_map(result_of);
    let recent: Vec<_> = this_turn.take(3).collect();
    if tool.name == ANSWER {
        let needs_checking = |name: &str| prompt.tools.iter().any(|tool| tool.name == name && tool.follows.is_some());
        return recent.first().is_none_or(|last| last.is_error || !needs_checking(&last.name));
    }
    // It is in a rut when its last calls were all to this tool, and two of them failed or gave the same result.
    let streak: Vec<_> = recent.iter().take_while(|result| result.name == tool.name).collect();
    let is_stuck =
        streak.iter().skip(1).any(|earlier| earlier.text == streak[0].text || (earlier.is_error && streak[0].is_error));
    let was_used =
        |name: &String| latest_first.filter_map(result_of).any(|result| result.name == *name && !result.is_error);
    !is_stuck && tool.follows.as_ref().is_none_or(was_used)
}

fn result_of(message: &Message) -> Option<&ToolResult> {
    if let Message::Tool(result) = message { Some(result) } else { None }
}

/// A tool's arguments less its flags, which a small model switches on at random.
fn properties(tool: &ToolSpec) -> Map<String, Value> {
    let mut properties = tool.parameters["properties"].as_object().cloned().unwrap_or_default();
    properties.retain(|_, schema| schema["type"] != "boolean");
    properties
}

fn describe(tool: &ToolSpec) -> String {
    let is_required = |name: &str| tool.parameters["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let names = properties(tool).into_iter().map(|(name, _)| name);
    let names: Vec<_> = names.map(|name| if is_required(&name) { name } else { format!("{name}?") }).collect();
    let first_sentence = tool.description.split_inclusive(". ").next().unwrap_or_default().trim_end();
    format!("- {}({}): {first_sentence}\n", tool.name, names.join(", "))
}

fn schema_of_call(tool: &ToolSpec) -> Value {
    let mut arguments = tool.parameters.clone();
    arguments["type"] = "object".into();
    arguments["properties"] = properties(tool).into();
    arguments["additionalProperties"] = false.into();
    json!({
        "type": "object",
        "properties": { "name": { "enum": [tool.name] }, "arguments": arguments },
        "required": ["name", "arguments"],
        "additionalProperties": false,
    })
}

fn in_words(message: &Message) -> Message {
    match message {
        Message::User(_) | Message::Images(_) => message.clone(),
        Message::Tool(result) => Message::User(format!("Result of {}:\n{}", result.name, result.text)),
        Message::Assistant(blocks) => {
            let reply = |name: &str, arguments: &Value| json!({ "name": name, "arguments": arguments });
            let mut calls: Vec<_> = Block::calls_of(blocks).map(|call| reply(&call.name, &call.arguments)).collect();
            if calls.is_empty() {
                calls.push(reply(ANSWER, &json!({ "text": Block::text_of(blocks) })));
            }
            Message::Assistant(vec![Block::text(calls.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"))])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `results` are tools' names, with `!` after those that failed.
    #[track_caller]
    fn check(results: &[&str], expected: &[&str]) {
        let spec = |name: &str, follows: Option<&str>| ToolSpec {
            name: name.into(),
            description: String::new(),
            parameters: json!({}),
            follows: follows.map(str::to_owned),
        };
        let result = |text: &&str| {
            let (name, is_error) = (text.trim_end_matches('!').to_owned(), text.ends_with('!'));
            Message::Tool(ToolResult {
                call_id: String::new(),
                name,
                text: String::new(),
                is_error,
                images: Vec::new(),
            })
        };
        let (tools, messages): (_, Vec<_>) =
            ([spec("read", None), spec("edit", Some("read"))], results.iter().map(result).collect());
        let schema = Constrained::new(Prompt { system: "", tools: &tools, messages: &messages }).schema;
        let open: Vec<_> =
            schema["anyOf"].as_array().unwrap().iter().map(|call| &call["properties"]["name"]["enum"][0]).collect();
        assert_eq!(open, expected);
    }

    #[test]
    fn the_schema_makes_a_model_read_first_check_afterwards_and_leave_a_rut() {
        check(&[], &["read", "answer"]);
        check(&["read!"], &["read", "answer"]);
        check(&["read"], &["read", "edit", "answer"]);
        check(&["read", "edit"], &["read", "edit"]);
        check(&["read", "edit!", "edit!"], &["read", "answer"]);
    }
}
