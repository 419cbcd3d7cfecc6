//! A prompt's blocks as one message.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, McpServer};
use pairls_agent::{Action, Context, Effect};
use pairls_protocol::{code_block, mention, request::SendMessage};

use serde_json::{Value, json};
use url::Url;

/// Also gives the files that it mentions, which the engine will read.
pub(crate) fn message(blocks: Vec<ContentBlock>, context: &Context) -> (SendMessage, Vec<PathBuf>) {
    let (mut message, mut mentioned, workspace) =
        (SendMessage::new(context.session().id(), ""), Vec::new(), context.workspace());
    let is_refused = |path: &PathBuf| {
        Effect::reading(workspace, path).iter().any(|read| context.policy().judge(read).action == Action::Deny)
    };
    for block in blocks {
        let (uri, text) = match block {
            ContentBlock::Text(block) => {
                let typed =
                    block.text.split_whitespace().filter_map(|word| word.strip_prefix('@')?.split([':', ',']).next());
                mentioned.extend(typed.map(|name| workspace.resolve(name)).filter(|path| path.is_file()));
                message.content.push_str(&block.text);
                continue;
            }
            ContentBlock::Image(image) => {
                message.images.push(image.data);
                continue;
            }
            ContentBlock::ResourceLink(link) => (link.uri, None),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(resource) => (resource.uri, Some(resource.text)),
                _ => continue,
            },
            _ => continue,
        };
        message.content.push_str(&match (file(&uri), text) {
            (Some((path, lines)), Some(text)) if !is_refused(&path) => {
                format!("\n\n{}{lines}:\n{}\n", workspace.show(&path), context.quoted(&text))
            }
            (Some((path, lines)), _) => {
                mentioned.push(workspace.resolve(&path));
                format!(" {} ", mention(&(workspace.show(&path) + &lines)))
            }
            (None, Some(text)) => format!("\n\n{uri}:\n{}\n", code_block("", &text)),
            (None, None) => format!(" {uri} "),
        });
    }
    (message, mentioned)
}

/// The path, and `:5-9` for a fragment such as `L5:9`.
fn file(uri: &str) -> Option<(PathBuf, String)> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let numbers: Vec<_> = url
        .fragment()
        .unwrap_or_default()
        .split(['L', ':', '-'])
        .filter(|part| part.parse::<usize>().is_ok())
        .collect();
    Some((url.to_file_path().ok()?, if numbers.is_empty() { String::new() } else { format!(":{}", numbers.join("-")) }))
}

/// The MCP servers that the editor offers, as our settings.
pub(crate) fn settings(servers: &[McpServer]) -> Value {
    let by_name = |pairs: &Value| -> Value {
        let pairs = pairs.as_array().into_iter().flatten();
        pairs.filter_map(|pair| Some((pair["name"].as_str()?, pair["value"].clone()))).collect()
    };
    let ours = |theirs: Value| match theirs.get("url") {
        Some(url) => json!({ "name": theirs["name"], "url": url, "headers": by_name(&theirs["headers"]) }),
        None => {
            let arguments = theirs["args"].as_array().cloned().unwrap_or_default();
            json!({ "name": theirs["name"], "command": theirs["command"], "args": arguments, "env": by_name(&theirs["env"]) })
        }
    };
    json!({ "mcp": { "servers": servers.iter().map(|server| ours(json!(server))).collect::<Value>() } })
}
