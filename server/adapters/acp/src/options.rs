//! The pickers that an editor shows beside a chat: its mode and its model.

use std::time::Duration;

use anyhow::ensure;
use pairls_protocol::{
    models::ListModels,
    request::{GetStatus, Mode, SendMessage},
};
use serde_json::{Value, json};

use crate::updates::Thread;

/// A chat must open even if a provider is slow to list its models.
const LISTING_PATIENCE: Duration = Duration::from_secs(3);

impl Thread {
    /// Only the model in use is offered until [`Self::list_models`] has run.
    pub(crate) async fn options(&self) -> anyhow::Result<Value> {
        let status = self.engine.request(GetStatus { session: self.chat() }).await?;
        let picker = |id: &str, name: &str, current: &str, options: Value| json!({ "id": id, "category": id, "name": name, "type": "select", "currentValue": current, "options": options });
        let modes =
            Mode::ALL.map(|mode| json!({ "value": mode.name(), "name": mode.name(), "description": mode.meaning() }));
        let models = status.model.map(|current| {
            let listed = self.models.lock();
            let names = (!listed.contains(&current)).then_some(&current).into_iter().chain(listed.iter());
            picker("model", "Model", &current, names.map(|name| json!({ "value": name, "name": name })).collect())
        });
        Ok([picker("mode", "Mode", status.mode.name(), json!(modes))].into_iter().chain(models).collect())
    }

    pub(crate) async fn list_models(&self) {
        let listing = self.engine.request(ListModels { provider: None, refresh: false });
        if let Ok(Ok(models)) = tokio::time::timeout(LISTING_PATIENCE, listing).await {
            *self.models.lock() = models.into_iter().map(|model| model.name).collect();
        }
    }

    pub(crate) async fn show_options(&self) -> anyhow::Result<()> {
        self.update(json!({ "sessionUpdate": "config_option_update", "configOptions": self.options().await? }))
    }

    /// Each picker has the slash command of its name.
    pub(crate) async fn choose(&self, picker: &str, value: &str) -> anyhow::Result<()> {
        ensure!(["mode", "model"].contains(&picker), "there is no option {picker}");
        Ok(self.engine.request(SendMessage::new(&self.chat(), format!("/{picker} {value}"))).await.map(drop)?)
    }
}
