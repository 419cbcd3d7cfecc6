//! What servers answer, as text and images for the model.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use pairls_agent::Output;
use pairls_llm::Image;
use serde_json::Value;

const MAX_IMAGES: usize = 8;

/// Blocks of content and the contents of resources, in the specification's JSON.
pub(crate) fn output_of<'a>(blocks: impl IntoIterator<Item = &'a Value>) -> Output {
    let mut output = Output::default();
    for block in blocks {
        let block = block.get("resource").unwrap_or(block);
        let kind = block["mimeType"].as_str().unwrap_or("binary data");
        match (block["text"].as_str(), block["data"].as_str().or(block["blob"].as_str())) {
            (Some(text), _) => output.remark(text),
            (_, Some(encoded)) => {
                let bytes = BASE64_STANDARD.decode(encoded).unwrap_or_default();
                match Image::new(&bytes).and_then(Result::ok).filter(|_| output.images.len() < MAX_IMAGES) {
                    Some(image) => {
                        output.images.push(image);
                        output.remark("[an image]");
                    }
                    None => output.remark(&format!("[{} bytes of {kind}, left out]", bytes.len())),
                }
            }
            _ => output.remark(&format!("Resource: {}", listed(block))),
        }
    }
    output
}

/// A resource or a template of them, on one line.
pub(crate) fn listed(resource: &Value) -> String {
    ["uri", "uriTemplate", "name", "description"]
        .iter()
        .filter_map(|field| resource[field].as_str())
        .collect::<Vec<_>>()
        .join(" · ")
}
