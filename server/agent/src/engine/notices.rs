//! What the user, or the model, should be told once and no more.

use std::collections::HashSet;

use pairls_config::Config;
use pairls_protocol::Level;
use parking_lot::Mutex;

use crate::{
    engine::{Context, Project},
    permission::Agent,
};

#[derive(Default)]
struct Warnings {
    seen: Mutex<HashSet<String>>,
    waiting: Mutex<Vec<String>>,
}

/// Calls that run side by side may have the same thing to tell.
#[derive(Default)]
struct Telling(tokio::sync::Mutex<()>);

impl Project {
    /// The warnings about these settings that this engine has not handed out before.
    pub fn unreported(&self, config: &Config) -> Vec<String> {
        let warnings = self.state::<Warnings>();
        let all = config.warnings.iter().map(ToString::to_string).chain(Agent::fault_of_default(config));
        all.filter(|warning| warnings.seen.lock().insert(warning.clone())).collect()
    }

    /// Those that no step has come to show.
    pub fn unshown_warnings(&self) -> Vec<String> {
        self.state::<Warnings>().waiting.lock().clone()
    }

    /// Shows a warning in the chat that next takes a step, unless this engine has shown it before.
    pub fn warn(&self, warning: String) {
        let warnings = self.state::<Warnings>();
        if warnings.seen.lock().insert(warning.clone()) {
            warnings.waiting.lock().push(warning);
        }
    }
}

impl Context {
    pub(crate) async fn show_warnings(&self) -> anyhow::Result<()> {
        let waiting = std::mem::take(&mut *self.project().state::<Warnings>().waiting.lock());
        for warning in waiting {
            self.session().chat().notify(Level::Warning, warning).await?;
        }
        Ok(())
    }

    /// Tells the model what stands under a heading, which is the first line, unless that is what it last read there.
    ///
    /// So it is told again once a compaction or a rewind has taken that away.
    pub async fn keep_model_told(&self, mut text: String) -> anyhow::Result<()> {
        let telling = self.session().state::<Telling>();
        let _alone = telling.0.lock().await;
        self.secrets().mask(&mut text);
        let heading = text.lines().next().unwrap_or_default();
        if self.session().told_under(heading).last() == Some(&text) {
            Ok(())
        } else {
            self.session().tell_model(text).await
        }
    }
}
