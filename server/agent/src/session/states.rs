//! Values that features keep, one of each type.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    sync::Arc,
};

use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct States(Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>);

impl States {
    pub(crate) fn clear(&self) {
        drop(std::mem::take(&mut *self.0.lock()));
    }

    pub(crate) fn get<State: Default + Send + Sync + 'static>(&self) -> Arc<State> {
        let mut states = self.0.lock();
        let state = states.entry(TypeId::of::<State>()).or_insert_with(|| Arc::new(State::default()));
        Arc::clone(state).downcast().unwrap_or_default()
    }
}
