//! Settings: JSONC files in layers, checked against the sections that the rest of pairls declares.
//!
//! This crate knows no setting by name. Each owner describes its key with a [`Section`].

pub mod agent_files;
mod credentials;
mod edit;
mod environment;
mod folders;
mod front_matter;
mod import;
mod layer;
mod load;
mod locations;
mod placeholders;
pub mod plugins;
mod section;
mod spelling;
mod trust;

pub use credentials::{Credential, Credentials, KeyPlace};
pub use edit::write_whole;
pub use environment::{Environment, TOKEN_VARIABLE};
pub use folders::Folders;
pub use import::{Imported, Importer, Scope, read_json, without_blanks};
pub use layer::Problem;
pub use load::{Config, Sources};
pub use locations::Locations;
pub use section::{Above, Section, Sections, Setting, Untrusted};
pub use spelling::nearest;
