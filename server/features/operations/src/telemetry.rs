//! Counts of what the engine does, which go to an OpenTelemetry collector only if the user turns that on.

mod meter;
mod otlp;

use std::{collections::BTreeMap, num::NonZero, sync::Arc, time::Duration};

use async_trait::async_trait;
use meter::Meter;
use otlp::Collector;
use pairls_agent::{Command, Context, Engine, Feature, Interceptor, Observer, Project, Usage, UserContext};
use pairls_config::{Config, Setting, Untrusted};
use pairls_protocol::{
    ErrorKind, Event, Field, SessionId, View,
    operations::{Check, CheckState, ReadTelemetry, Telemetry},
    request::Sent,
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch;

const USUAL_INTERVAL_SECS: u64 = 60;
const HELP: &str = include_str!("../../../../assets/help/telemetry.md");

pub(crate) fn feature() -> Feature {
    Feature::default()
        .setting::<Settings>()
        .observer(Counting)
        .interceptor(Counting)
        .command(Counting)
        .request(read)
        .check(check)
        .task(keep_exporting)
}

/// Metrics for an OpenTelemetry collector of your own.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    /// Nothing is sent unless this is true.
    enabled: bool,
    /// Its OTLP/HTTP address. By default `OTEL_EXPORTER_OTLP_ENDPOINT`, or else `http://localhost:4318`.
    endpoint: Option<String>,
    /// Sent with each export, after those of `OTEL_EXPORTER_OTLP_HEADERS`.
    headers: BTreeMap<String, String>,
    /// Between exports. By default 60.
    interval_secs: Option<NonZero<u32>>,
}

impl Setting for Settings {
    const KEY: &str = "telemetry";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

#[derive(Default)]
struct State {
    meter: Mutex<Meter>,
    /// `None` while exports are off.
    target: watch::Sender<Option<(Collector, Duration)>>,
    last_export: Mutex<String>,
}

/// Makes exports follow the settings. An error turns them off.
fn follow(engine: &Arc<Project>, config: &Config) -> anyhow::Result<()> {
    let settings: Settings = config.get();
    let interval = Duration::from_secs(settings.interval_secs.map_or(USUAL_INTERVAL_SECS, |secs| secs.get().into()));
    let collector = settings.enabled.then(|| Collector::new(engine, settings)).transpose();
    let target = collector.as_ref().ok().cloned().flatten().map(|collector| (collector, interval));
    engine.state::<State>().target.send_if_modified(|old| std::mem::replace(old, target.clone()) != target);
    collector.map(drop)
}

async fn keep_exporting(engine: Engine) {
    let mut target = engine.state::<State>().target.subscribe();
    loop {
        let interval = target.borrow_and_update().as_ref().map(|(_, interval)| *interval);
        tokio::select! {
            _ = target.changed() => {}
            () = tokio::time::sleep(interval.unwrap_or_default()), if interval.is_some() => drop(export(&engine).await),
        }
    }
}

/// Totals are sent, so an export that fails loses nothing once another succeeds.
async fn export(engine: &Arc<Project>) -> anyhow::Result<()> {
    let state = engine.state::<State>();
    let Some((collector, _)) = state.target.borrow().clone() else { return Ok(()) };
    let body = otlp::request(&state.meter.lock());
    let sent = collector.send(&body).await;
    *state.last_export.lock() = match &sent {
        Ok(()) => format!(" The last export was at {} UTC.", jiff::Timestamp::now().strftime("%T")),
        Err(error) => format!(" The last export failed: {error}."),
    };
    sent.inspect_err(|error| engine.warn(format!("metrics cannot be sent to {collector}: {error}")))
}

async fn read(engine: Engine, _: ReadTelemetry) -> anyhow::Result<Telemetry> {
    let (state, followed) = (engine.state::<State>(), follow(&engine, &*engine.config()?));
    let export = match (followed, &*state.target.borrow()) {
        (Err(error), _) => format!("Nothing is sent: {error}."),
        (_, None) => "Nothing is sent.".to_owned(),
        (_, Some((collector, interval))) => {
            format!("Sent to {collector} every {} s.{}", interval.as_secs(), state.last_export.lock())
        }
    };
    Ok(Telemetry { export, counters: state.meter.lock().counters() })
}

async fn check(context: Context) -> Vec<Check> {
    let settings = Some(context.config().get::<Settings>()).filter(|settings| settings.enabled);
    let check = |settings| match Collector::new(context.project(), settings) {
        Ok(collector) => CheckState::Ok.of("metrics", format!("to be sent to {collector}")),
        Err(error) => CheckState::Warning.of("metrics", error),
    };
    settings.map(check).into_iter().collect()
}

struct Counting;

#[async_trait]
impl Observer for Counting {
    fn event(&self, engine: &Arc<Project>, session: &SessionId, event: &Event) {
        let is_built_in = |name: &str| engine.tools().any(|tool| tool.names().contains(&name));
        engine.state::<State>().meter.lock().count(session, event, is_built_in);
    }

    async fn at_shutdown(&self, engine: &Arc<Project>) {
        if let Err(error) = export(engine).await {
            tracing::debug!("metrics were not exported: {error:#}");
        }
    }
}

impl Interceptor for Counting {
    async fn at_start(&self, context: &Context, _: &str) -> anyhow::Result<()> {
        if let Err(error) = follow(context.project(), context.config()) {
            context.project().warn(format!("no metrics are sent: {error}"));
        }
        Ok(())
    }
}

impl Command for Counting {
    fn usage(&self) -> Usage {
        Usage {
            name: "telemetry",
            arguments: "[counters|on|off|setup [URL]|help]",
            description: "Show usage metrics, or export them to your OpenTelemetry collector",
        }
    }

    async fn run(&self, context: &UserContext, line: &str) -> anyhow::Result<Sent> {
        let engine = context.engine();
        let save = |key, value: serde_json::Value| engine.sources().save(&[Settings::KEY, key], &value);
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] | ["counters"] => return Ok(counters(read(engine.clone(), ReadTelemetry {}).await?).into()),
            ["help"] => return Ok(View::markdown(HELP).into()),
            ["setup"] => return Ok(form(context.config().get()).into()),
            ["setup", address] => {
                otlp::address(address).map_err(|error| ErrorKind::Invalid.because(error.to_string()))?;
                save("endpoint", address.into())?;
                save("enabled", true.into())?;
            }
            [switch @ ("on" | "off")] => {
                save("enabled", (switch == "on").into())?;
                let overridden = "that is saved in your own settings, but the project's or the editor's override `telemetry.enabled`";
                anyhow::ensure!(
                    engine.config()?.get::<Settings>().enabled == (switch == "on"),
                    ErrorKind::Config.because(overridden)
                );
            }
            _ => return Err(ErrorKind::Invalid.because("`/telemetry help` lists what it takes").into()),
        }
        follow(engine, &*engine.config()?)?;
        // So that a wrong address shows now. The answer tells of a failure.
        if let Err(error) = export(engine).await {
            tracing::debug!("metrics were not exported: {error:#}");
        }
        Ok(View::markdown(read(engine.clone(), ReadTelemetry {}).await?.export).into())
    }
}

fn form(settings: Settings) -> View {
    let value = settings.endpoint.filter(|address| !address.contains('@')).unwrap_or(otlp::USUAL_ADDRESS.to_owned());
    View::Form {
        title: "Send metrics to a collector".to_owned(),
        command: "/telemetry setup".to_owned(),
        fields: vec![Field { label: "OTLP/HTTP address".to_owned(), value, is_secret: false }],
    }
}

fn counters(Telemetry { export, counters }: Telemetry) -> View {
    if counters.is_empty() {
        return View::markdown(format!("{export} This process has counted nothing yet."));
    }
    let rows =
        counters.iter().map(|counter| vec![counter.name.clone(), counter.attributes.join(", "), counter.amount()]);
    let table = View::Table { columns: ["Metric", "Of", "Total"].map(String::from).into(), rows: rows.collect() };
    View::markdown(format!("{export}\n\n{}", table.to_markdown()))
}
