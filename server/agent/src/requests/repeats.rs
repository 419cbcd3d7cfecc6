//! Lets a client that never got a message's answer send it again, with no risk that it runs twice.

use std::{collections::VecDeque, sync::Arc};

use pairls_protocol::request::Sent;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

const KEPT_KEYS: usize = 256;

#[derive(Default)]
pub(super) struct Repeats(Mutex<VecDeque<(String, Arc<OnceCell<Sent>>)>>);

impl Repeats {
    /// A message that failed is not remembered.
    pub(super) async fn once(
        &self,
        key: Option<String>,
        send: impl Future<Output = anyhow::Result<Sent>>,
    ) -> anyhow::Result<Sent> {
        let Some(key) = key else { return send.await };
        self.answer_for(key).get_or_try_init(|| send).await.cloned()
    }

    fn answer_for(&self, key: String) -> Arc<OnceCell<Sent>> {
        let mut known = self.0.lock();
        if let Some((_, answer)) = known.iter().find(|(other, _)| *other == key) {
            return Arc::clone(answer);
        }
        known.truncate(KEPT_KEYS - 1);
        known.push_front((key, Arc::default()));
        Arc::clone(&known[0].1)
    }
}
