//! A video's transcript, by the interface that YouTube's own apps use.

use anyhow::Context;
use dom_query::Document;
use serde_json::json;
use url::Url;

use crate::{Fetcher, Page, Request, search::Settings};

pub(crate) fn video_in(url: &Url) -> Option<String> {
    let parts: Vec<_> = url.path_segments()?.collect();
    let id = match (url.host_str()?.trim_start_matches("www.").trim_start_matches("m."), &parts[..]) {
        ("youtu.be", [id]) | ("youtube.com", ["shorts" | "embed" | "live", id]) => (*id).to_owned(),
        ("youtube.com", ["watch"]) => url.query_pairs().find(|(name, _)| name == "v")?.1.into_owned(),
        _ => return None,
    };
    Some(id).filter(|id| !id.is_empty())
}

pub(crate) async fn transcript(fetcher: &Fetcher, video: &str) -> anyhow::Result<Page> {
    let address =
        fetcher.context.config().get::<Settings>().address("youtube", "https://www.youtube.com/youtubei/v1/player");
    let client = json!({ "clientName": "ANDROID", "clientVersion": "20.10.38" });
    let request = Request::to_service(&address)?.posting(&json!({ "context": { "client": client }, "videoId": video }));
    let (origin, player) = (request.url.origin(), fetcher.send(request).await?.successful()?.json());
    let tracks =
        player["captions"]["playerCaptionsTracklistRenderer"]["captionTracks"].as_array().into_iter().flatten();
    // One that a person wrote comes before one that a machine heard.
    let best = tracks.min_by_key(|track| {
        (!track["languageCode"].as_str().unwrap_or_default().starts_with("en"), track["kind"] == "asr")
    });
    let why = player["playabilityStatus"]["reason"].as_str().unwrap_or("it has no captions");
    let captions =
        best.and_then(|track| track["baseUrl"].as_str()).with_context(|| format!("there is no transcript: {why}"))?;
    let request = Request::to_service(&captions.replace("&fmt=srv3", ""))?;
    let xml = fetcher
        .send(Request { is_configured: request.url.origin() == origin, ..request })
        .await?
        .successful()?
        .text()?;
    let line = |node: &dom_query::NodeRef| {
        let seconds = node.attr("start").and_then(|start| start.parse::<f64>().ok()).unwrap_or_default() as u64;
        // Its text is escaped twice.
        let words = Document::from(node.text().to_string()).select("body").text().replace('\n', " ");
        format!("[{}:{:02}] {}", seconds / 60, seconds % 60, words.trim())
    };
    let text = Document::from(xml).select("text").nodes().iter().map(line).collect::<Vec<_>>().join("\n");
    anyhow::ensure!(!text.is_empty(), "YouTube gave an empty transcript");
    let title = player["videoDetails"]["title"].as_str().unwrap_or_default().to_owned();
    Ok(Page { url: format!("https://www.youtube.com/watch?v={video}"), title, text, links: Vec::new() })
}
