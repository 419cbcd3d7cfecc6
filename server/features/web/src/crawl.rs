//! Follows a site's links, as its `robots.txt` allows.

use std::{
    collections::{HashSet, VecDeque},
    time::{Duration, Instant},
};

use anyhow::{Context, bail};
use texting_robots::Robot;
use url::Url;

use crate::{Fetcher, Page, Request};

const OUR_NAME: &str = "pairls";
const PATIENCE: Duration = Duration::from_secs(120);
const MAX_QUEUED: usize = 10_000;
/// Redirects and failures count too.
const REQUESTS_PER_PAGE: usize = 3;

#[derive(Default)]
pub(crate) struct Crawl {
    pub(crate) pages: Vec<Page>,
    /// What was passed over, and why.
    pub(crate) remarks: Vec<String>,
}

/// As RFC 9309 has it: a file that is missing allows everything, and a server that fails allows nothing.
async fn rules_of(fetcher: &Fetcher, site: &Url) -> anyhow::Result<Robot> {
    let response = fetcher.send(Request::get(site.join("/robots.txt")?)).await?;
    if response.status.is_server_error() || response.status == 429 {
        bail!("its robots.txt answered {}, so it may not be crawled now", response.status);
    }
    let text = if response.status.is_success() { &response.bytes[..response.bytes.len().min(512 * 1024)] } else { &[] };
    Robot::new(OUR_NAME, text).context("its robots.txt cannot be read")
}

/// Stays in the folder of `start`, and goes breadth first.
pub(crate) async fn crawl(fetcher: &Fetcher, start: Url, max_pages: usize, max_depth: usize) -> anyhow::Result<Crawl> {
    let (rules, mut folder, deadline) = (rules_of(fetcher, &start).await?, start.join(".")?, Instant::now() + PATIENCE);
    let pause = Duration::try_from_secs_f32(rules.delay.unwrap_or(0.0)).unwrap_or_default();
    let (mut seen, mut queue, mut crawl) =
        (HashSet::from([start.clone()]), VecDeque::from([(start, 0)]), Crawl::default());
    let (mut requests, mut forbidden) = (0, 0);
    while crawl.pages.len() < max_pages && requests < REQUESTS_PER_PAGE * max_pages {
        let Some((url, depth)) = queue.pop_front() else { break };
        if !rules.allowed(url.as_str()) {
            forbidden += 1;
            continue;
        }
        if requests > 0 && deadline.saturating_duration_since(Instant::now()) <= pause {
            crawl.remarks.push(format!("The time is up: a crawl has {} s.", PATIENCE.as_secs()));
            break;
        }
        let pause = if requests == 0 { Duration::ZERO } else { pause };
        fetcher.context.cancel().run_until_cancelled(tokio::time::sleep(pause)).await.context("interrupted")?;
        requests += 1;
        let (links, depth) = match visit(fetcher, &url).await {
            Ok(Err(elsewhere)) if elsewhere.origin() != url.origin() => {
                crawl.remarks.push(format!("{url} leads to {elsewhere}, on another site."));
                continue;
            }
            Ok(Err(elsewhere)) => (vec![elsewhere], depth),
            Ok(Ok(mut page)) => {
                // `/docs` may have led to `/docs/`.
                if crawl.pages.is_empty() {
                    folder = url.join(".")?;
                }
                let mut links = std::mem::take(&mut page.links);
                links.retain(|link| depth < max_depth && link.as_str().starts_with(folder.as_str()));
                crawl.pages.push(page);
                (links, depth + 1)
            }
            Err(error) if crawl.pages.is_empty() => return Err(error),
            Err(error) => {
                crawl.remarks.push(format!("{url}: {error:#}"));
                continue;
            }
        };
        for mut link in links {
            link.set_fragment(None);
            queue.extend((seen.len() < MAX_QUEUED && seen.insert(link.clone())).then_some((link, depth)));
        }
    }
    crawl.remarks.extend((forbidden > 0).then(|| format!("robots.txt forbids {forbidden} of the pages.")));
    crawl.remarks.extend((!queue.is_empty()).then(|| format!("{} links were not followed.", queue.len())));
    Ok(crawl)
}

/// The inner error is where it redirects, which must pass the rules like any link.
async fn visit(fetcher: &Fetcher, url: &Url) -> anyhow::Result<Result<Page, Url>> {
    match fetcher.step(Request::get(url.clone())).await? {
        (_, Some(next)) => Ok(Err(next.url)),
        (response, None) => fetcher.page_of(response.successful()?, None).await.map(Ok),
    }
}
