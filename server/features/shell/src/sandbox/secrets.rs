//! The secrets that are kept from a command, and from what the model is told of its output.

mod hiding;
mod keys;
mod known;
mod quotes;

pub(crate) use hiding::Secrecy;
pub(super) use hiding::hidden;
pub(crate) use keys::without_keys;
pub use known::mask_secret_files;
pub(crate) use known::{LearnSecrets, learn_secrets};
pub(crate) use quotes::without_quotes_of_secrets;
