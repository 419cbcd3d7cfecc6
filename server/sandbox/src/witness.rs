//! Whoever wants to know what a command writes, before it does.

use std::{io, time::Duration};

use pairls_os::jail::Access;
use serde::de::DeserializeOwned;

/// It lives in the supervisor, so it goes on when pairls is killed. It is made from [`crate::Order::witness`].
pub trait Witness: DeserializeOwned + Send + 'static {
    /// How soon after a change [`Self::settle`] is called.
    const PAUSE: Duration;

    /// The command waits for this, and its call fails if this does. Returns a warning for the user, if there is one.
    fn before(&mut self, access: &Access) -> io::Result<Option<String>>;

    /// Returns whether it should be called again. With `is_over`, no process of the command is left.
    fn settle(&mut self, is_over: bool) -> bool;
}
