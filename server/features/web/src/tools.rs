//! The web's tools. Those named `mf_` are the thorough ones.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context as _, ensure};
use pairls_agent::{Call, Context, Effect, Effects, Feature, Nothing, page};
use parking_lot::Mutex;
use reqwest::Method;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Fetcher, Hit, Request, Searched, browser, crawl::crawl, search, web_address};

const KEPT_FOR: Duration = Duration::from_secs(15 * 60);
const KEPT_BYTES: usize = 16 << 20;
const SHOWN_HEADERS: usize = 30;

pub(crate) fn add_plain(feature: Feature) -> Feature {
    feature
        .on_search(
            ("webfetch", "Fetch a web page, a PDF or a YouTube transcript by its URL, as Markdown."),
            fetch,
            |it: &Fetch, _| connecting(&it.url),
        )
        .on_search(("websearch", "Search the web."), search_one, |_, context| search::effects(context, 1))
        .on_search(
            ("http_request", "Make an HTTP request to a URL, and get its status, headers and body."),
            request,
            requesting,
        )
}

pub(crate) fn add_thorough(feature: Feature) -> Feature {
    feature
        .on_search(
            ("mf_fetch", "Fetch a web page as Markdown, or the parts of it that a CSS selector picks."),
            fetch,
            |it: &Fetch, _| connecting(&it.url),
        )
        .on_search(
            ("mf_crawl", "Crawl a web site from one page, within its folder and as robots.txt allows."),
            crawl_site,
            |it: &Crawling, _| connecting(&it.url),
        )
        .on_search(("mf_search", "Search the web with every engine at once."), search_all, |_, context| {
            search::effects(context, usize::MAX)
        })
        .on_search(
            ("mf_screenshot", "See a picture of a web page."),
            browser::picture_of,
            |it: &browser::Picture, _| connecting(&it.url),
        )
        .on_search(("mf_cache_clear", "Forget the web pages that this chat has fetched."), clear, |_, _| {
            Ok(vec![Effect::Internal])
        })
        .on_search(("mf_version", "Tell which web search engines and which browser can be used."), abilities, |_, _| {
            Ok(Vec::new())
        })
}

fn connecting(address: &str) -> Effects {
    Ok(vec![Effect::Connect(web_address(address)?.host_str().unwrap_or_default().trim_end_matches('.').to_owned())])
}

/// A chat's latest pages, by address and selector, so that reading on fetches nothing.
#[derive(Default)]
struct Cache(Mutex<VecDeque<(String, Instant, Arc<str>)>>);

impl Cache {
    fn of(context: &Context) -> Arc<Self> {
        context.session().chat().state()
    }

    fn get(&self, key: &str) -> Option<Arc<str>> {
        self.0
            .lock()
            .iter()
            .rfind(|(known, at, _)| known == key && at.elapsed() < KEPT_FOR)
            .map(|(.., text)| Arc::clone(text))
    }

    fn put(&self, key: String, text: &str) -> Arc<str> {
        let (mut pages, text) = (self.0.lock(), Arc::from(text));
        pages.push_back((key, Instant::now(), Arc::clone(&text)));
        while pages.len() > 1 && pages.iter().map(|(.., text)| text.len()).sum::<usize>() > KEPT_BYTES {
            pages.pop_front();
        }
        text
    }
}

#[derive(Deserialize, JsonSchema)]
struct Fetch {
    url: String,
    /// CSS. By default the article is picked, and `body` gives everything.
    selector: Option<String>,
    #[serde(default)]
    offset: usize,
    /// Even if it was fetched in the last 15 minutes.
    #[serde(default)]
    fresh: bool,
}

async fn fetch(Fetch { url, selector, offset, fresh }: Fetch, call: &Call) -> anyhow::Result<String> {
    let (cache, key) = (Cache::of(call), format!("{} {}", web_address(&url)?, selector.as_deref().unwrap_or_default()));
    // What is being worked on here changes from one call to the next.
    let may_be_old = offset > 0 || !(fresh || super::is_private(&web_address(&url)?).await);
    let text = match cache.get(&key).filter(|_| may_be_old) {
        Some(text) => text,
        None => cache.put(key, &Fetcher::of(call).read(&url, selector.as_deref()).await?.with_heading()),
    };
    page(call, &text, offset)
}

async fn clear(_: Nothing, call: &Call) -> anyhow::Result<String> {
    Ok(format!("{} pages are forgotten.", std::mem::take(&mut *Cache::of(call).0.lock()).len()))
}

async fn abilities(_: Nothing, call: &Call) -> anyhow::Result<String> {
    let engines: Vec<_> = search::states(call).iter().map(|state| state.join(" ").trim_end().to_owned()).collect();
    let browser = browser::program(call).map_or_else(|error| error.to_string(), |path| path.display().to_string());
    Ok(format!("pairls {}\nSearch engines: {}\nBrowser: {browser}", env!("CARGO_PKG_VERSION"), engines.join("; ")))
}

#[derive(Deserialize, JsonSchema)]
struct Query {
    query: String,
    /// Up to 20. Default: 8.
    #[schemars(extend("aliases" = ["num_results", "max_results"]))]
    count: Option<usize>,
}

impl Query {
    fn count(&self) -> anyhow::Result<usize> {
        ensure!(!self.query.trim().is_empty(), "the query is empty");
        Ok(self.count.unwrap_or(8).clamp(1, 20))
    }
}

async fn search_one(query: Query, call: &Call) -> anyhow::Result<String> {
    Fetcher::of(call).search_one(&query.query, query.count()?).await.map(listed)
}

async fn search_all(query: Query, call: &Call) -> anyhow::Result<String> {
    Fetcher::of(call).search(&query.query, query.count()?).await.map(listed)
}

fn listed(Searched { hits, failures }: Searched) -> String {
    let nothing = hits.is_empty().then(|| "Nothing was found.".to_owned());
    let hits = hits
        .into_iter()
        .map(|Hit { title, url, snippet, engines }| format!("{title} ({})\n{url}\n{snippet}", engines.join(", ")));
    hits.chain(nothing).chain(failures).collect::<Vec<_>>().join("\n\n")
}

#[derive(Deserialize, JsonSchema)]
struct Crawling {
    url: String,
    /// Up to 50. Default: 10.
    max_pages: Option<usize>,
    /// How many links away. Default: 2.
    max_depth: Option<usize>,
}

async fn crawl_site(Crawling { url, max_pages, max_depth }: Crawling, call: &Call) -> anyhow::Result<String> {
    let found =
        crawl(&Fetcher::of(call), web_address(&url)?, max_pages.unwrap_or(10).clamp(1, 50), max_depth.unwrap_or(2))
            .await?;
    let share = call.output_budget() / 2 / found.pages.len().max(1);
    let start_of = |page: &super::Page| {
        let text = Cache::of(call).put(format!("{} ", page.url), &page.with_heading());
        let end = text.floor_char_boundary(share);
        format!(
            "{}{}",
            &text[..end],
            if end < text.len() { format!("\n[mf_fetch with offset={end} reads on]") } else { String::new() }
        )
    };
    Ok(found.pages.iter().map(start_of).chain(found.remarks).collect::<Vec<_>>().join("\n\n=====\n"))
}

#[derive(Deserialize, JsonSchema)]
struct Exchange {
    url: String,
    /// Default: GET.
    method: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Text as it is, and anything else as JSON.
    #[schemars(with = "Option<String>")]
    body: Option<Value>,
    /// In the answer. The request is made again.
    #[serde(default)]
    offset: usize,
}

impl Exchange {
    fn method(&self) -> anyhow::Result<Method> {
        self.method.as_deref().unwrap_or("GET").to_uppercase().parse().context("that is no method")
    }
}

fn requesting(exchange: &Exchange, _: &Context) -> Effects {
    let mut effects = connecting(&exchange.url)?;
    if let (Effect::Connect(host), false) = (&effects[0], exchange.method()?.is_safe() && exchange.body.is_none()) {
        ensure!(exchange.offset == 0, "`offset` would send this again");
        effects.push(Effect::Send(host.clone()));
    }
    Ok(effects)
}

async fn request(exchange: Exchange, call: &Call) -> anyhow::Result<String> {
    let (method, Exchange { url, headers, body, offset, .. }) = (exchange.method()?, exchange);
    let has_type = headers.keys().any(|name| name.eq_ignore_ascii_case("content-type"));
    let request = Request { headers: headers.into_iter().collect(), ..Request::get(web_address(&url)?) };
    let request = match body {
        Some(Value::String(text)) => Request { body: Some(text), ..request },
        Some(json) if has_type => Request { body: Some(json.to_string()), ..request },
        Some(json) => request.posting(&json),
        None => request,
    };
    let response = Fetcher::of(call).send(Request { method, ..request }).await?;
    let headers = response.headers.iter().filter(|(name, _)| *name != "set-cookie").take(SHOWN_HEADERS);
    let headers: String = headers
        .map(|(name, value)| {
            format!("{name}: {}\n", String::from_utf8_lossy(&value.as_bytes()[..value.len().min(300)]))
        })
        .collect();
    let body = response.text().unwrap_or_else(|error| format!("[{error}]"));
    Ok(format!("{} from {}\n{headers}\n{}", response.status, response.url, page(call, &body, offset)?))
}
