//! The search engines, and `/websearch`.

use std::collections::{BTreeMap, HashMap};

use anyhow::{bail, ensure};
use dom_query::Document;
use pairls_agent::{Command, Context, Effect, Usage, UserContext};
use pairls_config::{Setting, Untrusted};
use pairls_protocol::{Error, View, request::Sent};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::{Fetcher, Request, Response, secret, web_address};

const SNIPPET_BYTES: usize = 300;

/// Searching the web.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Settings {
    /// The only ones to use, in order: `brave`, `tavily`, `langsearch`, `duckduckgo`. By default, all that can be.
    engines: Vec<String>,
    /// By engine, in place of its variable.
    keys: BTreeMap<String, String>,
    /// By engine, or `youtube`: another address for it.
    addresses: BTreeMap<String, String>,
}

impl Setting for Settings {
    const KEY: &str = "websearch";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

impl Settings {
    pub(crate) fn address(mut self, service: &str, usual: &str) -> String {
        self.addresses.remove(service).unwrap_or_else(|| usual.to_owned())
    }
}

#[derive(Debug, Clone)]
pub struct Hit {
    pub title: String,
    pub url: String,
    pub snippet: String,
    pub engines: Vec<&'static str>,
}

#[derive(Default)]
pub struct Searched {
    /// The best first.
    pub hits: Vec<Hit>,
    /// Each names its engine.
    pub failures: Vec<String>,
}

struct Engine {
    name: &'static str,
    address: &'static str,
    /// That has its key, if it needs one.
    variable: &'static str,
    /// From its key, the query and a count.
    ask: fn(Request, &str, &str, usize) -> Request,
    /// Each hit's title, address and snippet.
    read: fn(&Response) -> anyhow::Result<Vec<[String; 3]>>,
}

const ENGINES: [Engine; 4] = [
    Engine {
        name: "brave",
        address: "https://api.search.brave.com/res/v1/web/search",
        variable: "BRAVE_API_KEY",
        ask: |request, key, query, count| {
            request
                .query("q", query)
                .query("count", &count.to_string())
                .header("x-subscription-token", key)
                .header("accept", "application/json")
        },
        read: |response| Ok(listed(response, "/web/results", ["title", "url", "description"])),
    },
    Engine {
        name: "tavily",
        address: "https://api.tavily.com/search",
        variable: "TAVILY_API_KEY",
        ask: |request, key, query, count| {
            request
                .posting(&json!({ "query": query, "max_results": count }))
                .header("authorization", format!("Bearer {key}"))
        },
        read: |response| Ok(listed(response, "/results", ["title", "url", "content"])),
    },
    Engine {
        name: "langsearch",
        address: "https://api.langsearch.com/v1/web-search",
        variable: "LANGSEARCH_API_KEY",
        ask: |request, key, query, count| {
            request
                .posting(&json!({ "query": query, "count": count.min(10) }))
                .header("authorization", format!("Bearer {key}"))
        },
        read: |response| Ok(listed(response, "/data/webPages/value", ["name", "url", "snippet"])),
    },
    Engine {
        name: "duckduckgo",
        address: "https://html.duckduckgo.com/html/",
        variable: "",
        ask: |request, _, query, _| request.query("q", query),
        read: duckduckgo,
    },
];

/// How each engine last did.
#[derive(Default)]
struct Outcomes(Mutex<HashMap<&'static str, String>>);

fn listed(response: &Response, list: &str, fields: [&str; 3]) -> Vec<[String; 3]> {
    let answer = response.json();
    let hits = answer.pointer(list).and_then(|hits| hits.as_array()).into_iter().flatten();
    let plain = |text: &str| {
        text.replace("<strong>", "").replace("</strong>", "").replace("&#x27;", "'").replace("&quot;", "\"")
    };
    hits.map(|hit| fields.map(|field| plain(hit[field].as_str().unwrap_or_default()))).collect()
}

fn duckduckgo(response: &Response) -> anyhow::Result<Vec<[String; 3]>> {
    let page = Document::from(response.text()?);
    ensure!(
        response.status == 200 && !page.select("#challenge-form, .anomaly-modal").exists(),
        "it blocked the search as automated; an API key for another engine would help"
    );
    let hit = |result: dom_query::Selection| {
        let link = result.select("a.result__a");
        let target = response.url.join(&link.attr("href")?).ok()?;
        let url = target
            .query_pairs()
            .find(|(name, _)| name == "uddg")
            .map_or_else(|| target.to_string(), |(_, url)| url.into_owned());
        Some([link.text().to_string(), url, result.select(".result__snippet").text().to_string()])
    };
    Ok(page.select(".result:not(.result--ad)").iter().filter_map(hit).collect())
}

impl Engine {
    /// `None` if it lacks one.
    fn key(&self, context: &Context) -> Option<String> {
        let settings = context.config().get::<Settings>();
        if self.variable.is_empty() {
            Some(String::new())
        } else {
            secret(context, settings.keys.get(self.name).map(String::as_str), self.variable)
        }
    }

    fn request(&self, context: &Context) -> anyhow::Result<Request> {
        Request::to_service(&context.config().get::<Settings>().address(self.name, self.address))
    }

    async fn search(&self, fetcher: &Fetcher, query: &str, count: usize) -> Result<Vec<Hit>, String> {
        let context = &fetcher.context;
        let asked = async {
            let request = (self.ask)(self.request(context)?, &self.key(context).unwrap_or_default(), query, count);
            (self.read)(&fetcher.send(request).await?.successful()?)
        };
        let line = |text: &str| {
            text[..text.floor_char_boundary(SNIPPET_BYTES)].split_whitespace().collect::<Vec<_>>().join(" ")
        };
        let hit = |[title, url, snippet]: [String; 3]| {
            Some(Hit {
                title: line(&title),
                url: web_address(&url).ok()?.into(),
                snippet: line(&snippet),
                engines: vec![self.name],
            })
        };
        let found = asked.await.map(|hits| hits.into_iter().filter_map(hit).take(count).collect::<Vec<_>>());
        let outcome = found
            .as_ref()
            .map_or_else(|error| format!("failed: {error:#}"), |hits| format!("gave {} results", hits.len()));
        context.project().state::<Outcomes>().0.lock().insert(self.name, outcome.clone());
        found.map_err(|_| format!("{} {outcome}", self.name))
    }
}

fn in_use(context: &Context) -> anyhow::Result<Vec<&'static Engine>> {
    let chosen = context.config().get::<Settings>().engines;
    let named = chosen.iter().filter_map(|name| ENGINES.iter().find(|engine| engine.name.eq_ignore_ascii_case(name)));
    let mut engines: Vec<_> = if chosen.is_empty() { ENGINES.iter().collect() } else { named.collect() };
    engines.retain(|engine| engine.key(context).is_some());
    ensure!(
        !engines.is_empty(),
        "no engine in `websearch.engines` can be used; `/websearch` tells the user what each needs"
    );
    Ok(engines)
}

/// Connecting to the first `count` engines. Any other is asked about if it is needed.
pub(crate) fn effects(context: &Context, count: usize) -> anyhow::Result<Vec<Effect>> {
    in_use(context)?.iter().take(count).map(|engine| Ok(Effect::Connect(engine.request(context)?.host()))).collect()
}

impl Fetcher {
    /// Asks the engines in turn, until one has an answer.
    pub(crate) async fn search_one(&self, query: &str, count: usize) -> anyhow::Result<Searched> {
        let mut searched = Searched::default();
        for engine in in_use(&self.context)? {
            match engine.search(self, query, count).await {
                Ok(hits) => return Ok(Searched { hits, ..searched }),
                Err(failure) => searched.failures.push(failure),
            }
        }
        bail!(searched.failures.join("\n"))
    }

    /// Asks them all at once. A hit ranks by its places in their lists.
    #[crate::boxed]
    pub async fn search(&self, query: &str, count: usize) -> anyhow::Result<Searched> {
        let answers = futures::future::join_all(
            in_use(&self.context)?.into_iter().map(|engine| engine.search(self, query, count)),
        )
        .await;
        let failures: Vec<_> = answers.iter().filter_map(|answer| answer.clone().err()).collect();
        ensure!(failures.len() < answers.len(), failures.join("\n"));
        let same = |url: &str| {
            Url::parse(url).ok().map(|url| {
                url[url::Position::BeforeHost..url::Position::AfterQuery]
                    .trim_start_matches("www.")
                    .trim_end_matches('/')
                    .to_owned()
            })
        };
        let mut scored = Vec::<(f64, Hit)>::new();
        for (place, hit) in answers.into_iter().flatten().flat_map(|hits| hits.into_iter().enumerate()) {
            let score = 1.0 / (place as f64 + 10.0);
            match scored.iter_mut().find(|(_, known)| same(&known.url) == same(&hit.url)) {
                Some((total, known)) => (*total, _) = (*total + score, known.engines.extend(hit.engines)),
                None => scored.push((score, hit)),
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(Searched { hits: scored.into_iter().take(count).map(|(_, hit)| hit).collect(), failures })
    }
}

/// Each engine's name, whether it is used, and how it last did.
pub(crate) fn states(context: &Context) -> Vec<Vec<String>> {
    let (used, outcomes) = (in_use(context).unwrap_or_default(), context.project().state::<Outcomes>());
    let row = |engine: &Engine| {
        let state = match engine.key(context) {
            None => format!("needs {}", engine.variable),
            Some(_) if used.iter().any(|used| used.name == engine.name) => "in use".to_owned(),
            Some(_) => "not in `websearch.engines`".to_owned(),
        };
        vec![engine.name.to_owned(), state, outcomes.0.lock().get(engine.name).cloned().unwrap_or_default()]
    };
    ENGINES.iter().map(row).collect()
}

pub(crate) struct WebSearch;

impl Command for WebSearch {
    fn usage(&self) -> Usage {
        Usage {
            name: "websearch",
            arguments: "[show | test]",
            description: "Show what each search engine needs, or try those in use",
        }
    }

    async fn run(&self, context: &UserContext, arguments: &str) -> anyhow::Result<Sent> {
        match arguments {
            "" | "show" | "help" => {}
            // How each did is in the table.
            "test" => drop(Fetcher::roaming(context).search("rust programming language", 3).await),
            _ => return Err(Error::invalid("/websearch takes `show` or `test`; ask the agent to search").into()),
        }
        Ok(View::Table { columns: ["Engine", "State", "Last time"].map(String::from).into(), rows: states(context) }
            .into())
    }
}
