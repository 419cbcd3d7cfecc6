//! What a response says, as Markdown.

use anyhow::{Context as _, bail, ensure};
use dom_query::{Document, Matcher};
use encoding_rs::{Encoding, UTF_8};
use pairls_files::documents;
use url::Url;

use crate::{Fetcher, Request, Response, web_address, youtube};

const CLUTTER: &str = "script, style, noscript, template, svg, iframe, [hidden], img[src^='data:']";
/// Parsers and converters recurse, and take time by the square of the depth.
const MAX_DEPTH: usize = 400;
const MAX_HTML_BYTES: usize = 5 << 20;
const STACK_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Default)]
pub struct Page {
    /// After any redirects.
    pub url: String,
    pub title: String,
    pub text: String,
    pub(crate) links: Vec<Url>,
}

impl Page {
    pub(crate) fn with_heading(&self) -> String {
        format!("{}\n\n{}", [self.title.as_str(), &self.url].join("\n").trim(), self.text)
    }
}

impl Fetcher {
    /// An article, a document, or a video's transcript. With a `selector`, those parts of a page.
    #[crate::boxed]
    pub async fn read(&self, address: &str, selector: Option<&str>) -> anyhow::Result<Page> {
        let url = web_address(address)?;
        if let Some(video) = youtube::video_in(&url) {
            return youtube::transcript(self, &video).await;
        }
        let request = Request::get(url).header("accept", "text/markdown, text/html;q=0.9, */*;q=0.8");
        self.page_of(self.send(request).await?.successful()?, selector).await
    }

    pub(crate) async fn page_of(&self, response: Response, selector: Option<&str>) -> anyhow::Result<Page> {
        let (url, kind) = (response.url.to_string(), response.kind());
        if response.bytes.starts_with(b"%PDF-") || response.bytes.starts_with(b"PK\x03\x04") {
            let document =
                documents::read(&self.context, &response.bytes).await.with_context(|| format!("cannot read {url}"))?;
            return Ok(Page { url, title: document.title().to_owned(), text: document.markdown(), links: Vec::new() });
        }
        let text = response.text()?;
        if !(kind.contains("html") || (kind.is_empty() && text.trim_start().starts_with('<'))) {
            return Ok(Page { url, text, ..Page::default() });
        }
        let (selector, (answer, answered)) = (selector.map(str::to_owned), tokio::sync::oneshot::channel());
        let convert = move || answer.send(from_html(&text, &response.url, selector.as_deref())).is_ok();
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(convert)?;
        self.context
            .cancel()
            .run_until_cancelled(answered)
            .await
            .context("interrupted")?
            .context("the page cannot be read")?
    }
}

impl Response {
    /// In the encoding that the header names, or else the page, or else the likeliest.
    pub fn text(&self) -> anyhow::Result<String> {
        let named_in = |text: &str| {
            let lower = text.to_lowercase();
            let rest = lower.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
            Encoding::for_label(rest.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes())
        };
        let start = String::from_utf8_lossy(&self.bytes[..self.bytes.len().min(2048)]);
        let in_page = || named_in(&start).filter(|_| self.kind().contains("html")).map(|found| found.output_encoding());
        match (named_in(self.header("content-type")).or_else(in_page), pairls_text::Decoded::new(&self.bytes)) {
            (Some(encoding), decoded) if encoding != UTF_8 || decoded.is_some() => {
                Ok(encoding.decode(&self.bytes).0.into_owned())
            }
            (_, Some(decoded)) => Ok(decoded.text),
            _ => bail!("it is not text: {} bytes of {}", self.bytes.len(), self.kind()),
        }
    }
}

/// A rough count that errs on the low side, made before any parser could choke.
fn depth_of(html: &str) -> usize {
    let nests = |tag: &str| {
        ["div", "span", "table", "ul", "ol", "section", "blockquote", "b", "i"]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(tag))
    };
    let tags = html.split('<').skip(1).filter_map(|rest| rest.split([' ', '>', '\n', '\t']).next());
    let step = |depth: &mut usize, tag: &str| {
        *depth =
            (*depth + usize::from(nests(tag))).saturating_sub(usize::from(tag.strip_prefix('/').is_some_and(nests)));
        Some(*depth)
    };
    tags.scan(0, step).max().unwrap_or(0)
}

fn from_html(html: &str, url: &Url, selector: Option<&str>) -> anyhow::Result<Page> {
    let html = &html[..html.floor_char_boundary(MAX_HTML_BYTES)];
    ensure!(depth_of(html) <= 10 * MAX_DEPTH, "the page nests too deep to be read");
    let document = Document::from(html);
    document.select(CLUTTER).remove();
    let is_too_deep = |node: &dom_query::NodeRef| node.ancestors_it(None).nth(MAX_DEPTH).is_some();
    let base =
        document.select("base[href]").attr("href").and_then(|href| url.join(&href).ok()).unwrap_or_else(|| url.clone());
    // Each link repeats the base, and each match those within it, so a page could grow without bound.
    let (mut links, mut grown) = (Vec::new(), 0);
    let mut grow = |bytes: usize| {
        grown += bytes;
        ensure!(grown <= 4 * MAX_HTML_BYTES, "the page's links or matches come to more than 20 MiB");
        Ok(())
    };
    for (element, attribute) in [("a", "href"), ("img", "src")] {
        for node in document.select(&format!("{element}[{attribute}]")).nodes() {
            let Some(target) = node.attr(attribute).and_then(|target| base.join(&target).ok()) else { continue };
            grow(target.as_str().len())?;
            node.set_attr(attribute, target.as_str());
            links.extend((element == "a").then_some(target));
        }
    }
    let title = document.select("title").text().split_whitespace().collect::<Vec<_>>().join(" ");
    let page = |text: &str| Page {
        url: url.to_string(),
        title: title.clone(),
        text: text.trim().to_owned(),
        links: links.clone(),
    };
    if document.select("*").nodes().iter().any(is_too_deep) {
        return Ok(page(&document.select("body").text()));
    }
    let chosen = match selector {
        Some(selector) => {
            let matcher = Matcher::new(selector).ok().with_context(|| format!("`{selector}` is no CSS selector"))?;
            let mut found = String::new();
            for html in document.select_matcher(&matcher).nodes().iter().map(dom_query::NodeRef::html) {
                grow(html.len())?;
                found.push_str(&html);
            }
            ensure!(!found.is_empty(), "nothing on the page matches `{selector}`");
            found
        }
        None => main_part(&document),
    };
    let onward = document.select("meta[http-equiv=refresh i]").attr("content");
    let onward = onward.and_then(|content| base.join(content.split_once('=')?.1.trim_matches(['\'', '"', ' '])).ok());
    match htmd::convert(with_meaning_kept(&chosen))? {
        text if let Some(onward) = onward.filter(|_| text.len() < 500) => {
            Ok(page(&format!("{text}\n\n[The page leads on to {onward}]")))
        }
        text if text.trim().is_empty() => {
            Ok(page("[The page has no text. If a script makes it, use the tool `browser`.]"))
        }
        text => Ok(page(&text)),
    }
}

/// The converter would drop these marks, and take apart a table that has no head.
fn with_meaning_kept(html: &str) -> String {
    let document = Document::from(html);
    let marks = [("del, s, strike", "(struck out: ", ")"), ("sup", "^(", ")")];
    for (selector, open, close) in marks {
        for element in document.select(selector).iter().filter(|element| !element.select("a").exists()) {
            element.prepend_html(open);
            element.append_html(close);
        }
    }
    // One that holds a table or a heading is a layout.
    for table in document.select("table:not(:has(th, table, h1, h2, h3, pre))").iter() {
        table.select("tr").first().select("td").rename("th");
    }
    document.html().to_string()
}

/// The article if there is one, and otherwise all but the page's frame.
fn main_part(document: &Document) -> String {
    let settings = dom_smoothie::Config { keep_classes: true, ..dom_smoothie::Config::default() };
    let reader = dom_smoothie::Readability::new(document.html().to_string(), None, Some(settings)).ok();
    let article =
        reader.filter(dom_smoothie::Readability::is_probably_readable).and_then(|mut reader| reader.parse().ok());
    article.map(|article| article.content.to_string()).unwrap_or_else(|| {
        document.select("body > header, body > footer, nav").remove();
        document.select("body").html().to_string()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn markdown(html: &str, selector: Option<&str>) -> String {
        from_html(html, &Url::parse("https://a.test/docs/x").unwrap(), selector)
            .map_or_else(|error| error.to_string(), |page| page.text)
    }

    #[test]
    fn an_article_keeps_its_code_and_links_and_loses_its_frame() {
        let prose =
            "<p>A sentence of the article, long enough to count, which goes on, and on, and says what it has to.</p>"
                .repeat(12);
        let article = format!(
            r#"<article><h2>Use</h2>{prose}<p>See <a href="y">this</a>.</p><pre><code class="language-rust">a &lt; b</code></pre></article>"#
        );
        let html = format!("<nav>Menu</nav><script>hidden()</script>{article}<footer>Legal</footer>");
        let text = markdown(&html, None);
        assert!(text.contains("[this](https://a.test/docs/y)") && text.contains("```rust\na < b\n```"), "{text}");
        assert!(["Menu", "hidden", "Legal"].iter().all(|frame| !text.contains(frame)), "{text}");
        assert_eq!([markdown(&html, Some("footer")), markdown(&html, Some("<"))], ["Legal", "`<` is no CSS selector"]);
    }

    #[test]
    fn what_changes_the_meaning_is_kept() {
        assert_eq!(markdown("<del>100</del> 200, 10<sup>6</sup>", None), "(struck out: 100) 200, 10^(6)");
        let table = markdown("<table><tr><td>Name<td>Price<td>Left<tr><td>Tea<td><td>4</table>", None);
        assert!(table.replace(' ', "").ends_with("|Tea||4|"), "{table}");
        let moved = markdown(r#"<meta http-equiv="Refresh" content="0; url=y">"#, None);
        assert_eq!(moved, "[The page leads on to https://a.test/docs/y]");
    }

    #[test]
    fn a_page_that_nests_without_end_is_flattened_or_refused() {
        assert_eq!(markdown(&("<div>".repeat(1_000) + "deep"), None), "deep");
        assert_eq!(markdown(&"<div>".repeat(200_000), None), "the page nests too deep to be read");
    }
}
