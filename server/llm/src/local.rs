//! `local`: a small model that runs in this process, for a machine with no key and no server.

pub(crate) mod download;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use async_trait::async_trait;
use download::Remote;
use pairls_inference::{Completion, Event, Request, Role, Runner};
use pairls_protocol::{Channel, Usage};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::{
    Block, Error, Limit, Message, Model, Progress, Prompt, Provider, Remedy, Reply, Stop, client::Listener,
    codec::CONSTRAINED_TEMPERATURE, discovery::Listing, facts::Facts, host::Host, presets::LOCAL,
};

pub(crate) const BUILT_IN: &str = "SmolLM3-3B";
const REVISION: &str = "HuggingFaceTB/SmolLM3-3B/resolve/fcdab600285a1a9288ed2b08a38e2499bb9cca79";
const FILES: [Remote; 4] = [
    Remote {
        name: "config.json",
        bytes: 1_915,
        sha256: "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1",
    },
    Remote {
        name: "tokenizer.json",
        bytes: 17_208_819,
        sha256: "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
    },
    Remote {
        name: "model-00001-of-00002.safetensors",
        bytes: 4_966_315_264,
        sha256: "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
    },
    Remote {
        name: "model-00002-of-00002.safetensors",
        bytes: 1_183_919_744,
        sha256: "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
    },
];
const CONVERTED_BYTES: u64 = 1_900_000_000;
const OFFER: &str = "A 6.2 GB download from Hugging Face, for only small, well-described tasks. SmolLM3-3B runs slowly on \
                     this machine's CPU, and takes 1.9 GB of disk and 5 GB of memory";
/// A CPU would take an hour to read more.
const WINDOW: u64 = 16_384;
const OUTPUT_TOKENS: u64 = 1_024;
/// Between two reports on one slow step.
const REPORT_PAUSE: Duration = Duration::from_secs(20);

/// The model that was last used, with its file.
static LOADED: Mutex<Option<(PathBuf, Runner)>> = Mutex::new(None);

pub(crate) struct Local;

#[async_trait]
impl Host for Local {
    fn is_sought(&self, provider: &Provider) -> bool {
        download_of(provider, BUILT_IN).is_none()
    }

    async fn list(&self, provider: &Provider) -> Result<Listing, Error> {
        Ok(vec![(BUILT_IN.to_owned(), self.facts(provider, BUILT_IN).await?)])
    }

    async fn facts(&self, provider: &Provider, id: &str) -> Result<Facts, Error> {
        if users_own(provider, id).is_some_and(|path| !path.exists()) {
            return Err(Error::fatal(format!(
                "there is no {id}; `local` takes {BUILT_IN}, or the path of a GGUF file or a model's folder"
            )));
        }
        let limit = Limit { context: Some(WINDOW), output: Some(OUTPUT_TOKENS) };
        Ok(Facts { limit, small: Some(true), images: Some(false), levels: Some(Vec::new()), ..Facts::default() })
    }
}

fn folder(provider: &Provider) -> PathBuf {
    provider.machine.cache.join("models")
}

fn built_in_file(provider: &Provider) -> PathBuf {
    folder(provider).join(format!("{BUILT_IN}.gguf"))
}

fn users_own(provider: &Provider, id: &str) -> Option<PathBuf> {
    let in_home = id.strip_prefix("~/").zip(provider.variable("HOME")).map(|(rest, home)| Path::new(home).join(rest));
    (id != BUILT_IN).then(|| in_home.unwrap_or_else(|| provider.machine.project.join(id)))
}

pub(crate) fn download_of(provider: &Provider, id: &str) -> Option<String> {
    (provider.preset.name == LOCAL && id == BUILT_IN && !built_in_file(provider).exists()).then(|| OFFER.to_owned())
}

impl Model {
    /// What the user must agree to before it can run, if anything.
    pub fn download(&self) -> Option<String> {
        download_of(&self.provider, &self.id)
    }

    pub(crate) async fn run_here(
        &self,
        prompt: Prompt<'_>,
        schema: Option<&Value>,
        listener: Listener<'_>,
    ) -> Result<Reply, Error> {
        let file = self.prepared_file(listener).await?;
        let said = prompt.messages.iter().map(|message| match message {
            Message::User(text) => (Role::User, text.clone()),
            Message::Assistant(blocks) => (Role::Assistant, Block::text_of(blocks)),
            Message::Tool(result) => (Role::User, result.text.clone()),
            Message::Images(_) => (Role::User, String::new()),
        });
        let request = Request {
            messages: [(Role::System, prompt.system.to_owned())].into_iter().chain(said).collect(),
            schema: schema.cloned(),
            temperature: CONSTRAINED_TEMPERATURE as f32,
            window: self.window() as usize,
            max_tokens: self.limit.output.unwrap_or(OUTPUT_TOKENS) as usize,
        };
        let Completion { text, is_whole, prompt_tokens, cached_tokens, output_tokens } =
            on_a_thread(listener, move |tell| generate(&file, &request, tell)).await?;
        let [input_tokens, cache_read_tokens, output_tokens] =
            [prompt_tokens - cached_tokens, cached_tokens, output_tokens].map(|count| count as u64);
        Ok(Reply {
            blocks: (!text.trim().is_empty()).then(|| Block::text(text)).into_iter().collect(),
            stop: if is_whole { Stop::Finished } else { Stop::OutputLimit },
            usage: Usage { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens: 0 },
            endpoint: "in process".to_owned(),
        })
    }

    /// The GGUF file, downloaded and converted if need be.
    async fn prepared_file(&self, listener: Listener<'_>) -> Result<PathBuf, Error> {
        let (models, own) = (folder(&self.provider), users_own(&self.provider, &self.id));
        let target = match &own {
            Some(file) if !file.is_dir() => return Ok(file.clone()),
            Some(source) => models.join(format!("{}.gguf", fingerprint(source))),
            None => built_in_file(&self.provider),
        };
        if target.exists() {
            return Ok(target);
        }
        if own.is_none() && !self.may_download {
            return Err(Error::fatal(format!("{OFFER}. To download it, pass `--model local` or send `/model local`")));
        }
        let lock = lock(&models, listener)
            .await
            .map_err(|error| Error::fatal(format!("cannot write in {}: {error}", models.display())))?;
        let source = own.clone().unwrap_or_else(|| models.join(BUILT_IN));
        if own.is_none() && !target.exists() {
            listener(Progress::Waiting(format!("{OFFER}.")));
            let base = download::address(&self.provider.machine.environment, REVISION);
            download::all(&base, &FILES, &source, CONVERTED_BYTES, listener).await?;
        }
        on_a_thread(listener, move |tell| {
            let (_lock, pace) = (lock, Mutex::new(Pace::default()));
            let report =
                |done: f64| pace.lock().tell(tell, || format!("Converting the model, once: {:.0}%", done * 100.0));
            if !target.exists() {
                pairls_inference::convert(&source, &target, report)
                    .map_err(|error| Error::fatal(format!("cannot convert {}: {error:#}", source.display())))?;
            }
            own.is_none().then(|| fs::remove_dir_all(source));
            Ok(target)
        })
        .await
    }
}

/// A name for a folder as it is now.
fn fingerprint(source: &Path) -> String {
    let times = source
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.path().metadata().ok()?.modified().ok());
    pairls_config::Folders::key_of(source)
        + &times
            .max()
            .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok())
            .map(|age| format!("-{}", age.as_secs()))
            .unwrap_or_default()
}

pub(crate) async fn lock(models: &Path, listener: Listener<'_>) -> std::io::Result<File> {
    fs::create_dir_all(models)?;
    let (file, mut waiting) =
        (File::create(models.join("lock"))?, Some("Waiting for another pairls, which is preparing a model"));
    while let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
        waiting.take().into_iter().for_each(|what| listener(Progress::Waiting(what.to_owned())));
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    Ok(file)
}

type Teller = UnboundedSender<Progress>;

/// Spaces out the reports on a slow step.
#[derive(Default)]
struct Pace(Option<Instant>);

impl Pace {
    fn is_due(&mut self) -> bool {
        let is_due = self.0.is_none_or(|last| last.elapsed() > REPORT_PAUSE);
        self.0 = if is_due { Some(Instant::now()) } else { self.0 };
        is_due
    }

    /// Returns whether anyone is still listening.
    fn tell(&mut self, teller: &Teller, what: impl FnOnce() -> String) -> bool {
        self.is_due().then(|| teller.send(Progress::Waiting(what())));
        !teller.is_closed()
    }
}

/// When the future is dropped, `work` finds its teller closed.
async fn on_a_thread<Done: Send + 'static>(
    listener: Listener<'_>,
    work: impl FnOnce(&Teller) -> Result<Done, Error> + Send + 'static,
) -> Result<Done, Error> {
    let (teller, mut told) = unbounded_channel();
    let working = tokio::task::spawn_blocking(move || work(&teller));
    while let Some(progress) = told.recv().await {
        listener(progress);
    }
    working.await.unwrap_or_else(|_| Err(Error::fatal("the local model failed; its file may be damaged")))
}

fn generate(file: &Path, request: &Request, teller: &Teller) -> Result<Completion, Error> {
    let mut loaded = LOADED.try_lock().unwrap_or_else(|| {
        let _ = teller.send(Progress::Waiting("Waiting for the local model, which is busy".to_owned()));
        LOADED.lock()
    });
    let (_, runner) = match loaded.take().filter(|(known, _)| known == file) {
        Some(same) => loaded.insert(same),
        None => {
            let _ = teller.send(Progress::Waiting("Loading the local model".to_owned()));
            let runner = Runner::load(file)
                .map_err(|error| Error::fatal(format!("cannot load {}: {error:#}", file.display())))?;
            loaded.insert((file.to_owned(), runner))
        }
    };
    let mut pace = Pace(Some(Instant::now()));
    let listen = |event| match event {
        Event::Reading(left) => pace.tell(teller, || {
            if left > 8 {
                format!("The local model is reading; {left} tokens are left")
            } else {
                "The local model is writing".to_owned()
            }
        }),
        Event::Text(text) => teller.send(Progress::Chunk(Channel::Answer, text)).is_ok(),
    };
    runner.complete(request, listen).map_err(|error| {
        let message = format!("the local model failed: {error:#}");
        Error {
            remedy: if message.contains("too long") { Remedy::Shrink } else { Remedy::None },
            status: None,
            message,
        }
    })
}
