//! The settings, rules and models as last read, kept at hand so that no keystroke waits for them.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use pairls_agent::{Context, Engine, Models};
use pairls_llm::Model;
use pairls_workspace::{Ignores, Revision, Worth};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{masking, settings::Settings};

/// One that is older is read again in the background, and one that is much older is not used meanwhile.
const FRESH: Duration = Duration::from_secs(2);
const USABLE: Duration = Duration::from_secs(6);
/// How long a model is left alone after it has failed.
const REST: Duration = Duration::from_secs(5);

pub(crate) struct Setup {
    pub(crate) settings: Settings,
    /// `None` while no model is named.
    pub(crate) sending: Option<Sending>,
    config: Arc<pairls_config::Config>,
    read_at: Instant,
    version: u64,
    is_being_renewed: AtomicBool,
}

/// What it takes to send text to a model.
pub(crate) struct Sending {
    pub(crate) context: Context,
    pub(crate) models: Models,
    pub(crate) for_ghost_text: Option<Found>,
    pub(crate) for_edits: Option<Found>,
}

/// The error is for the user.
pub(crate) type Found = Result<Arc<Model>, String>;

#[derive(Default)]
struct Latest(Mutex<Option<Arc<Setup>>>);

impl Setup {
    pub(crate) async fn of(engine: &Engine) -> anyhow::Result<Arc<Self>> {
        let latest =
            engine.state::<Latest>().0.lock().clone().filter(|setup| setup.version == engine.sources().version());
        let Some(setup) = latest.clone().filter(|setup| setup.read_at.elapsed() < USABLE) else {
            return Self::read(engine.clone(), latest).await;
        };
        if setup.read_at.elapsed() > FRESH && !setup.is_being_renewed.swap(true, Ordering::Relaxed) {
            tokio::spawn(Self::read(engine.clone(), latest));
        }
        Ok(setup)
    }

    async fn read(engine: Engine, earlier: Option<Arc<Self>>) -> anyhow::Result<Arc<Self>> {
        let (version, config) = (engine.sources().version(), engine.config()?);
        let settings: Settings = config.get();
        let mut sending = None;
        if settings.model.is_some() || settings.edit_model.is_some() {
            let (context, models) = (engine.without_chat().await?, engine.models().await?);
            // From then on, each pause in the typing looks for them again.
            if earlier.as_ref().is_none_or(|earlier| earlier.sending.is_none() || earlier.read_at.elapsed() > USABLE) {
                pairls_shell::mask_secret_files(&context).await?;
            }
            // Finding a model can take a request, so one that was found stays for as long as the settings do.
            let unchanged = earlier.as_ref().filter(|earlier| earlier.config.values() == config.values());
            let known = unchanged.and_then(|earlier| earlier.sending.as_ref());
            let find = async |name: Option<&str>, known: Option<&Found>| match known {
                Some(Ok(model)) => Some(Ok(Arc::clone(model))),
                _ => Some(models.find(Some(name?)).await.map(Arc::new).map_err(|error| format!("{error:#}"))),
            };
            let for_ghost_text =
                find(settings.model.as_deref(), known.and_then(|known| known.for_ghost_text.as_ref())).await;
            let for_edits =
                find(settings.edit_model.as_deref(), known.and_then(|known| known.for_edits.as_ref())).await;
            sending = Some(Sending { context, models, for_ghost_text, for_edits });
        }
        let setup = Arc::new(Self {
            settings,
            sending,
            config,
            read_at: Instant::now(),
            version,
            is_being_renewed: false.into(),
        });
        *engine.state::<Latest>().0.lock() = Some(Arc::clone(&setup));
        Ok(setup)
    }

    /// Has the next request find its model anew, since a key may have changed.
    fn forget(engine: &Engine) {
        *engine.state::<Latest>().0.lock() = None;
    }
}

impl Sending {
    /// Text that is sent at each keystroke never comes from a secret file, even one that a rule lets the agent read.
    pub(crate) fn may_send(&self, path: &Path) -> bool {
        let workspace = self.context.workspace();
        !workspace.is_private(path) && !self.context.policy().is_secret(path) && self.context.may_read(path)
    }

    /// For other files than the one that the user is typing in. What git ignores is often local settings, with passwords.
    pub(crate) fn may_send_as_context(&self, path: &Path) -> bool {
        let tops = self.context.workspace().tops();
        let is_source =
            |top: &PathBuf| path.starts_with(top) && Ignores::default().worth(top, path, false) == Worth::Source;
        self.may_send(path) && tops.iter().any(is_source)
    }

    /// The latest edits that a model may be told of, the oldest first.
    pub(crate) fn recent_edits(&self) -> Vec<Revision> {
        let (secrets, mut edits) = (self.context.secrets(), self.context.workspace().buffers().recent());
        let paths: HashSet<_> = edits.iter().map(|edit| edit.path.clone()).collect();
        let allowed: HashSet<_> = paths.into_iter().filter(|path| self.may_send_as_context(path)).collect();
        // An edit may have been made just to take a password out.
        edits.retain(|edit| {
            allowed.contains(&edit.path)
                && ![&edit.old, &edit.new].iter().any(|text| masking::looks_secret(secrets, text))
        });
        edits
    }

    pub(crate) fn masked(&self, piece: &str) -> String {
        masking::masked(self.context.secrets(), piece)
    }
}

/// The line to one model: at most one request is on it, and a failure is told once.
#[derive(Default)]
pub(crate) struct Line {
    running: Mutex<Option<CancellationToken>>,
    failure: Mutex<Option<(String, Instant)>>,
}

impl Line {
    /// Cancels the request that is running. Returns whether there was one, and what cancels the new one.
    pub(crate) fn take_over(&self) -> (bool, CancellationToken) {
        let own = CancellationToken::new();
        let earlier = self.running.lock().replace(own.clone()).filter(|earlier| !earlier.is_cancelled());
        (earlier.inspect(CancellationToken::cancel).is_some(), own)
    }

    pub(crate) fn is_resting(&self) -> bool {
        self.failure.lock().as_ref().is_some_and(|(_, at)| at.elapsed() < REST)
    }

    pub(crate) fn failure(&self) -> Option<String> {
        self.failure.lock().as_ref().map(|(reason, _)| reason.clone())
    }

    pub(crate) fn reset(&self) {
        *self.failure.lock() = None;
    }

    /// A failure is passed on only if the request before it went well.
    pub(crate) fn settle<T>(
        &self,
        engine: &Engine,
        what: &str,
        outcome: anyhow::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        let error = match outcome {
            Ok(done) => {
                self.reset();
                return Ok(Some(done));
            }
            Err(error) => format!("{error:#}"),
        };
        Setup::forget(engine);
        match self.failure.lock().replace((error.clone(), Instant::now())) {
            Some(_) => Ok(None),
            None => anyhow::bail!(
                "there are no {what} for now: {}. `/completion` has the settings",
                error.trim_end_matches('.')
            ),
        }
    }
}

/// Until when the user wants no suggestions.
#[derive(Default)]
pub(crate) struct Snooze(pub(crate) Mutex<Option<Instant>>);

impl Snooze {
    pub(crate) fn left(engine: &Engine) -> Option<Duration> {
        engine.state::<Self>().0.lock().and_then(|until| until.checked_duration_since(Instant::now()))
    }
}
