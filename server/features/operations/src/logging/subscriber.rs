//! Sends what pairls's crates trace to the log file, with secrets masked.

use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, Once},
};

use pairls_agent::Secrets;
use parking_lot::Mutex;
use tracing::{Event, Subscriber, field::Field, level_filters::LevelFilter};
use tracing_subscriber::{
    Layer,
    filter::dynamic_filter_fn,
    layer::{Context, SubscriberExt},
};

use super::file;

static LEVEL: Mutex<LevelFilter> = Mutex::new(LevelFilter::INFO);
/// One process can serve several projects.
static SECRETS: Mutex<Vec<Arc<Secrets>>> = Mutex::new(Vec::new());

pub(super) fn set_level(level: LevelFilter) {
    *LEVEL.lock() = level;
}

pub(super) fn install(path: PathBuf, secrets: Arc<Secrets>) {
    static ONCE: Once = Once::new();
    SECRETS.lock().push(secrets);
    ONCE.call_once(|| {
        // Other crates' lines could quote a request.
        let is_ours = tracing_subscriber::filter::filter_fn(|line| line.target().starts_with("pairls"));
        let is_wanted = dynamic_filter_fn(|line, _| *LEVEL.lock() >= *line.level());
        let layer = ToFile(path.clone()).with_filter(is_wanted).with_filter(is_ours);
        // A program that embeds the engine may have a subscriber of its own.
        let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer));
        log_panics(path);
    });
}

struct ToFile(PathBuf);

impl<S: Subscriber> Layer<S> for ToFile {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut line = format!("{:5}", event.metadata().level().as_str());
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| line += &format!(" {value:?}"));
        SECRETS.lock().clone().iter().for_each(|secrets| _ = secrets.mask(&mut line));
        // A log that cannot be written is no reason to stop work.
        let _ = file::append(&self.0, &line);
    }
}

/// Only where it happened, since a panic's message can quote any text.
fn log_panics(path: PathBuf) {
    let earlier = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let _ = file::append(&path, &format!("ERROR pairls {} panicked at {place}", env!("CARGO_PKG_VERSION")));
        earlier(panic);
    }));
}
