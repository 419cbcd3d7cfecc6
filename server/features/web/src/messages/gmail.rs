//! Gmail's REST API. Its tokens are kept with the other keys, encrypted.

use anyhow::{Context as _, bail, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use pairls_agent::{Call, Context, Effect, Effects, page};
use pairls_config::{Setting, Untrusted};
use pairls_protocol::Question;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::mime;
use crate::{Fetcher, Request, secret};

const STORED_AS: &str = "gmail:tokens";
const PER_PAGE: &str = "15";

/// An OAuth client of your own, for the tool `gmail`. A value may be `env:NAME`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Settings {
    /// By default, `GMAIL_CLIENT_ID`.
    client_id: Option<String>,
    /// By default, `GMAIL_CLIENT_SECRET`.
    client_secret: Option<String>,
    /// In place of `https://gmail.googleapis.com`.
    api_base: Option<String>,
    /// In place of `https://oauth2.googleapis.com/token`.
    token_url: Option<String>,
}

impl Setting for Settings {
    const KEY: &str = "gmail";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Search,
    Read,
    Draft,
    Send,
    Auth,
    Status,
    Logout,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// `auth` asks the user for their OAuth tokens.
    action: Action,
    /// As in Gmail's search box.
    #[serde(default)]
    query: String,
    page_token: Option<String>,
    /// Of the message to read, or to answer.
    id: Option<String>,
    /// Addresses, with commas between them.
    #[serde(default)]
    to: String,
    #[serde(default)]
    cc: String,
    #[serde(default)]
    bcc: String,
    #[serde(default)]
    subject: String,
    /// Plain text. Nothing can be attached.
    #[serde(default)]
    #[schemars(extend("aliases" = ["message", "text"]))]
    body: String,
    #[serde(default)]
    offset: usize,
    #[serde(flatten)]
    tokens: Tokens,
}

// Its JSON is a stored format. A model is not invited to handle these, since they would stay in the chat.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
struct Tokens {
    #[schemars(extend("unlisted" = true))]
    access_token: Option<String>,
    #[schemars(extend("unlisted" = true))]
    refresh_token: Option<String>,
    #[schemars(extend("unlisted" = true))]
    client_id: Option<String>,
    #[schemars(extend("unlisted" = true))]
    client_secret: Option<String>,
}

fn request(context: &Context, path: &str) -> anyhow::Result<Request> {
    let base = context.config().get::<Settings>().api_base.unwrap_or("https://gmail.googleapis.com".to_owned());
    Request::to_service(&format!("{}/gmail/v1/users/me/{path}", base.trim_end_matches('/')))
}

pub(super) fn effects(arguments: &Arguments, context: &Context) -> Effects {
    Ok(vec![match arguments.action {
        Action::Search | Action::Read | Action::Status => Effect::Connect(request(context, "")?.host()),
        Action::Send => Effect::Send("gmail".to_owned()),
        Action::Draft => Effect::Send("gmail/drafts".to_owned()),
        Action::Auth | Action::Logout => Effect::Send("gmail/account".to_owned()),
    }])
}

pub(super) async fn act(arguments: Arguments, call: &Call) -> anyhow::Result<String> {
    let stored = call.project().credential(STORED_AS)?;
    let tokens = match arguments.action {
        Action::Logout => {
            return Ok(if stored.remove()? { "The tokens are deleted." } else { "There were no tokens." }.to_owned());
        }
        Action::Auth => asked_for(call, arguments.tokens.clone()).await?,
        _ => stored.get()?.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default(),
    };
    let mut account = Account::new(call, tokens)?;
    match arguments.action {
        Action::Search => account.search(&arguments).await,
        Action::Read => {
            page(call, &account.read(arguments.id.as_deref().context("give the `id`")?).await?, arguments.offset)
        }
        Action::Draft | Action::Send => account.write(&arguments).await,
        Action::Auth | Action::Status | Action::Logout => {
            let profile = account.send(request(call, "profile")?).await?;
            account.store()?;
            Ok(format!("Signed in as {}.", profile["emailAddress"].as_str().unwrap_or_default()))
        }
    }
}

async fn asked_for(call: &Call, given: Tokens) -> anyhow::Result<Tokens> {
    if given.access_token.is_some() || given.refresh_token.is_some() {
        return Ok(given);
    }
    let text =
        "Paste a refresh token of your Google OAuth client, with the scope gmail.modify. The model will not see it."
            .to_owned();
    let answer = call
        .ask(Question { text, is_secret: true, ..Question::default() })
        .await?
        .filter(|token| !token.trim().is_empty());
    Ok(Tokens {
        refresh_token: Some(
            answer.context("the user gave no token; they can also set GMAIL_REFRESH_TOKEN")?.trim().to_owned(),
        ),
        ..given
    })
}

struct Account<'a> {
    call: &'a Call,
    tokens: Tokens,
}

impl<'a> Account<'a> {
    fn new(call: &'a Call, mut tokens: Tokens) -> anyhow::Result<Self> {
        // The variable comes first, as for a provider's key. What was granted for another token is no longer wanted.
        if let Some(newer) =
            secret(call, None, "GMAIL_REFRESH_TOKEN").filter(|newer| Some(newer) != tokens.refresh_token.as_ref())
        {
            (tokens.refresh_token, tokens.access_token) = (Some(newer), None);
        }
        tokens.refresh_token.iter().for_each(|token| call.secrets().learn("Gmail token", token));
        ensure!(
            tokens.access_token.is_some() || tokens.refresh_token.is_some(),
            "Gmail is not set up. The user needs an OAuth client (GMAIL_CLIENT_ID, GMAIL_CLIENT_SECRET) and its refresh token; the action `auth` asks for that"
        );
        Ok(Self { call, tokens })
    }

    fn store(&self) -> anyhow::Result<()> {
        self.call.project().credential(STORED_AS)?.set(&serde_json::to_string(&self.tokens)?)
    }

    async fn refresh(&mut self) -> anyhow::Result<()> {
        let (settings, Tokens { refresh_token, client_id, client_secret, .. }) =
            (self.call.config().get::<Settings>(), self.tokens.clone());
        let id = client_id.or_else(|| secret(self.call, settings.client_id.as_deref(), "GMAIL_CLIENT_ID"));
        let key = client_secret.or_else(|| secret(self.call, settings.client_secret.as_deref(), "GMAIL_CLIENT_SECRET"));
        let (id, key) = id.zip(key).context("renewing the sign-in needs GMAIL_CLIENT_ID and GMAIL_CLIENT_SECRET")?;
        let token = refresh_token.context("the sign-in has expired; the action `auth` renews it")?;
        let fields =
            [("grant_type", "refresh_token"), ("refresh_token", &token), ("client_id", &id), ("client_secret", &key)];
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let request =
            Request::to_service(settings.token_url.as_deref().unwrap_or("https://oauth2.googleapis.com/token"))?;
        let request = Request { method: reqwest::Method::POST, body: Some(form), ..request }
            .header("content-type", "application/x-www-form-urlencoded");
        let answer = Fetcher::of(self.call)
            .also(request.host())
            .send(request)
            .await?
            .successful()
            .context("cannot renew the sign-in")?
            .json();
        self.tokens.access_token = Some(answer["access_token"].as_str().context("Google gave no token")?.to_owned());
        self.store()
    }

    /// A token that is refused is renewed once.
    async fn send(&mut self, request: Request) -> anyhow::Result<Value> {
        let fetcher = Fetcher::of(self.call).also(request.host());
        for may_renew in [true, false] {
            if let Some(token) = &self.tokens.access_token {
                self.call.secrets().learn("Gmail token", token);
                let response = fetcher.send(request.clone().header("authorization", format!("Bearer {token}"))).await?;
                if response.status != 401 || !may_renew {
                    return Ok(response.successful()?.json());
                }
            }
            self.refresh().await?;
        }
        bail!("Google gave no token")
    }

    async fn message(&mut self, id: &str, format: &str) -> anyhow::Result<Value> {
        ensure!(!id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric()), "that is no message's id");
        self.send(request(self.call, &format!("messages/{id}"))?.query("format", format)).await
    }

    async fn search(&mut self, Arguments { query, page_token, .. }: &Arguments) -> anyhow::Result<String> {
        let listing = request(self.call, "messages")?.query("q", query).query("maxResults", PER_PAGE);
        let (found, mut lines) = (
            self.send(page_token.iter().fold(listing, |listing, token| listing.query("pageToken", token))).await?,
            Vec::new(),
        );
        for id in found["messages"].as_array().into_iter().flatten().filter_map(|entry| entry["id"].as_str()) {
            let message = self.message(id, "metadata").await?;
            let [date, from, subject] = ["Date", "From", "Subject"].map(|name| header(&message["payload"], name));
            lines.push(format!(
                "{id}; {date}; {from}; {subject}\n  {}",
                message["snippet"].as_str().unwrap_or_default()
            ));
        }
        lines.extend(found["nextPageToken"].as_str().map(|token| format!("[page_token={token} has more]")));
        Ok(if lines.is_empty() { "No message matches.".to_owned() } else { lines.join("\n") })
    }

    async fn read(&mut self, id: &str) -> anyhow::Result<String> {
        let message = self.message(id, "full").await?;
        let mut parts = vec![&message["payload"]];
        let mut unfolded = 0;
        while let Some(part) = parts.get(unfolded) {
            parts.extend(part["parts"].as_array().into_iter().flatten());
            unfolded += 1;
        }
        let is_attached = |part: &Value| part["filename"].as_str().is_some_and(|name| !name.is_empty());
        let text_in = |kind: &str| {
            let texts = parts.iter().filter(|part| part["mimeType"] == kind && !is_attached(part));
            texts.filter_map(|part| decoded(part)).reduce(|all, more| all + "\n" + &more)
        };
        let body = text_in("text/plain").or_else(|| {
            htmd::HtmlToMarkdown::builder()
                .skip_tags(vec!["script", "style", "head", "img"])
                .build()
                .convert(&text_in("text/html")?)
                .ok()
        });
        let heads =
            ["From", "Reply-To", "To", "Cc", "Date", "Subject"].map(|name| (name, header(parts[0], name).to_owned()));
        let attached = parts
            .iter()
            .filter(|part| is_attached(part))
            .map(|part| ("Attached", part["filename"].as_str().unwrap_or_default().to_owned()));
        let heads: String = heads
            .into_iter()
            .chain(attached)
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!("{name}: {value}\n"))
            .collect();
        Ok(format!("{heads}\n{}", body.unwrap_or_default().replace("\r\n", "\n").trim()))
    }

    async fn write(
        &mut self,
        Arguments { action, id, to, cc, bcc, subject, body, .. }: &Arguments,
    ) -> anyhow::Result<String> {
        ensure!(*action == Action::Draft || !to.trim().is_empty(), "give the address in `to`");
        let answered = if let Some(id) = id { self.message(id, "metadata").await? } else { Value::Null };
        let (earlier, re) = (
            header(&answered["payload"], "Message-ID"),
            format!("Re: {}", header(&answered["payload"], "Subject").trim_start_matches("Re: ")),
        );
        let subject = if subject.is_empty() && id.is_some() { &re } else { subject };
        let mail = mime::compose([("To", to), ("Cc", cc), ("Bcc", bcc)], subject, earlier, body)?;
        let mut message = json!({ "raw": base64::prelude::BASE64_URL_SAFE.encode(mail) });
        if let Some(thread) = answered.get("threadId") {
            message["threadId"] = thread.clone();
        }
        let (path, body, done) = match action {
            Action::Draft => ("drafts", json!({ "message": message }), "Saved as the draft"),
            _ => ("messages/send", message, "Sent as"),
        };
        Ok(format!(
            "{done} {}.",
            self.send(request(self.call, path)?.posting(&body)).await?["id"].as_str().unwrap_or_default()
        ))
    }
}

fn header<'a>(part: &'a Value, name: &str) -> &'a str {
    let mut headers = part["headers"].as_array().into_iter().flatten();
    let found = headers.find(|header| header["name"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(name)));
    found.and_then(|header| header["value"].as_str()).unwrap_or_default()
}

fn decoded(part: &Value) -> Option<String> {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(part["body"]["data"].as_str()?.trim_end_matches('=')).ok()?;
    let label = header(part, "Content-Type")
        .split_once("charset=")
        .and_then(|(_, rest)| rest.trim_start_matches('"').split(['"', ';']).next());
    let named =
        label.and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes())).unwrap_or(encoding_rs::UTF_8);
    Some(String::from_utf8(bytes).unwrap_or_else(|error| named.decode(error.as_bytes()).0.into_owned()))
}
