//! Reaches one server, and learns what it offers.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Context as _, anyhow, bail};
use pairls_agent::{Project, Secrets};
use pairls_os::process::{Child, Program};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::{
    RoleClient, ServiceError,
    model::{ClientRequest, ListToolsRequest, PaginatedRequestParams, Prompt, ProtocolVersion, Tool},
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{
        StreamableHttpClientTransport, auth::AuthClient, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{elicitation::Handler, listening::ListeningFirst, oauth, settings::ServerSettings};

const MAX_PAGES: usize = 100;

pub(crate) struct Connection {
    pub(crate) service: RunningService<RoleClient, Handler>,
    process: Option<Process>,
}

/// Dropping it ends the program, and all that it started.
struct Process {
    ending: watch::Receiver<Option<String>>,
    has_hung_up: CancellationToken,
    _task: AbortOnDropHandle<()>,
}

impl Process {
    async fn last_words(&self) -> String {
        let ending = self.ending.clone().wait_for(Option::is_some).await.ok().and_then(|ending| ending.clone());
        ending.unwrap_or_default()
    }
}

impl Connection {
    /// The handshake comes first, since some older servers end or fall silent at the request that replaces it.
    pub(crate) async fn open(project: &Project, settings: &ServerSettings, handler: &Handler) -> anyhow::Result<Self> {
        let error = match Self::open_by(ClientLifecycleMode::Initialize, project, settings, handler).await {
            Err(error) if matches!(error.downcast_ref(), Some(ClientInitializeError::JsonRpcError(_))) => error,
            opened => return opened,
        };
        let discovery = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        Self::open_by(discovery, project, settings, handler).await.or(Err(error))
    }

    async fn open_by(
        mode: ClientLifecycleMode,
        project: &Project,
        settings: &ServerSettings,
        handler: &Handler,
    ) -> anyhow::Result<Self> {
        let handler = handler.clone();
        let address = match (&settings.command, &settings.url) {
            (Some(command), None) => return Self::start(program(command, project, settings), handler, mode).await,
            (None, Some(address)) => address,
            _ => bail!("it needs either a `command` or a `url`"),
        };
        let url = url::Url::parse(address)
            .ok()
            .filter(|url| url.scheme().starts_with("http"))
            .context("its `url` is no http or https address")?;
        let header = |(name, value): (&String, &String)| {
            HeaderName::try_from(name)
                .ok()
                .zip(HeaderValue::try_from(value).ok())
                .with_context(|| format!("its header `{name}` has a character that HTTP forbids"))
        };
        let headers = settings.headers.iter().map(header).collect::<anyhow::Result<_>>()?;
        let config = StreamableHttpClientTransportConfig::with_uri(address.as_str()).custom_headers(headers);
        let client = pairls_net::client_for(&url, false)?;
        let service = match oauth::signed_in(project, settings).await? {
            Some(manager) => {
                let client = ListeningFirst::new(AuthClient::new(client, manager));
                handler.serve_with_lifecycle(StreamableHttpClientTransport::with_client(client, config), mode).await
            }
            None => {
                let client = ListeningFirst::new(client);
                handler.serve_with_lifecycle(StreamableHttpClientTransport::with_client(client, config), mode).await
            }
        };
        Ok(Self { service: service?, process: None })
    }

    async fn start(program: Program, handler: Handler, mode: ClientLifecycleMode) -> anyhow::Result<Self> {
        let ((child, stream), (ended, ending), has_hung_up) =
            (Child::converse(program)?, watch::channel(None), CancellationToken::new());
        let hanging_up = has_hung_up.clone().cancelled_owned();
        let task = tokio::spawn(async move { drop(ended.send_replace(Some(child.last_words(hanging_up).await))) });
        let process = Process { ending, has_hung_up, _task: AbortOnDropHandle::new(task) };
        let opening = tokio::select! {
            opening = handler.serve_with_lifecycle(tokio::io::split(stream), mode) => opening,
            words = process.last_words() => bail!("it ended: {words}"),
        };
        match opening {
            Ok(service) => Ok(Self { service, process: Some(process) }),
            Err(error @ ClientInitializeError::JsonRpcError(_)) => Err(error.into()),
            Err(_) => {
                process.has_hung_up.cancel();
                bail!("it ended: {}", process.last_words().await)
            }
        }
    }

    /// Resolves when its program has ended, with the reason.
    pub(crate) async fn ended(&self) -> anyhow::Error {
        match &self.process {
            Some(process) => anyhow!("it ended: {}", process.last_words().await),
            None => std::future::pending().await,
        }
    }

    pub(crate) async fn offers(&self) -> anyhow::Result<Offers> {
        let (service, info) = (&self.service, self.service.peer_info().context("it did not say what it is")?);
        let mut offers = Offers { instructions: info.instructions.clone().unwrap_or_default(), ..Offers::default() };
        if info.capabilities.tools.is_some() {
            for listed in all_pages(|from| self.page_of_tools(from), |tool| tool["name"].to_string()).await? {
                match read_tool(listed) {
                    Ok(tool) => offers.tools.push(Arc::new(tool)),
                    Err(fault) => offers.faults.push(fault),
                }
            }
        }
        if info.capabilities.prompts.is_some() {
            let page = |from| async { service.list_prompts(from).await.map(|page| (page.prompts, page.next_cursor)) };
            // Its tools are still worth having.
            offers.prompts = all_pages(page, |prompt| prompt.name.clone()).await.unwrap_or_default();
        }
        Ok(offers)
    }

    /// As plain JSON, since the library's own type fails a whole page for one bad tool.
    async fn page_of_tools(
        &self,
        from: Option<PaginatedRequestParams>,
    ) -> Result<(Vec<Value>, Option<String>), ServiceError> {
        let request = ListToolsRequest { params: from, ..ListToolsRequest::default() };
        let mut page = json!(self.service.send_request(ClientRequest::ListToolsRequest(request)).await?);
        let Value::Array(tools) = page["tools"].take() else { return Err(ServiceError::UnexpectedResponse) };
        Ok((tools, page["nextCursor"].as_str().map(str::to_owned)))
    }
}

/// One with no schema takes any arguments, and one with other faults is used for what its name and schema say.
fn read_tool(mut listed: Value) -> Result<Tool, String> {
    let name = listed["name"].as_str().ok_or("one of its tools has no name, and is left out")?.to_owned();
    if listed["inputSchema"].is_null() {
        listed["inputSchema"] = json!({ "type": "object" });
    }
    let bare =
        json!({ "name": name, "description": listed["description"].as_str(), "inputSchema": listed["inputSchema"] });
    let tool = serde_json::from_value(listed).or_else(|_| serde_json::from_value(bare));
    tool.map_err(|error| format!("its tool `{name}` is left out: {error}"))
}

#[derive(Default)]
pub(crate) struct Offers {
    pub(crate) tools: Vec<Arc<Tool>>,
    /// Why each tool that it lists and we cannot use is left out.
    pub(crate) faults: Vec<String>,
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) instructions: String,
}

/// Each item once. It ends at a cursor that has been seen before.
pub(crate) async fn all_pages<Item, Page>(
    page: impl Fn(Option<PaginatedRequestParams>) -> Page,
    name: fn(&Item) -> String,
) -> Result<Vec<Item>, ServiceError>
where
    Page: Future<Output = Result<(Vec<Item>, Option<String>), ServiceError>>,
{
    let (mut all, mut names, mut cursors, mut cursor) = (Vec::new(), HashSet::new(), HashSet::new(), None);
    while cursors.len() < MAX_PAGES && cursors.insert(cursor.clone()) {
        let items;
        (items, cursor) = page(Some(PaginatedRequestParams::default().with_cursor(cursor))).await?;
        all.extend(items.into_iter().filter(|item| names.insert(name(item))));
    }
    Ok(all)
}

fn program(command: &str, project: &Project, settings: &ServerSettings) -> Program {
    let inherited = project.environment().exactly().filter(|(name, _)| !Secrets::is_named_so(&name.to_string_lossy()));
    Program {
        command_line: [command].into_iter().chain(settings.args.iter().map(String::as_str)).map(Into::into).collect(),
        directory: settings.cwd.iter().fold(project.locations().project.clone(), |root, folder| root.join(folder)),
        environment: inherited.chain(settings.env.iter().map(|(name, value)| (name.into(), value.into()))).collect(),
    }
}
