//! Text and changes to it: encodings, positions, matching, diffs and merges.
//!
//! Nothing here does I/O. Offsets count the bytes of UTF-8 text unless a name says otherwise.

mod changeset;
mod diff;
mod edit;
mod elision;
mod encoding;
mod fence;
mod indent;
mod lines;
mod matcher;
mod notebook;
mod patch;
mod position;
mod screen;
mod typography;

pub use changeset::{Change, Changeset, Node};
pub use diff::{exact_unified_diff, merge, merge_apart, unified_diff};
pub use edit::{Edit, EditSet, Overlap};
pub use elision::{comment_for_code, elision};
pub use encoding::{Decoded, Format, Unwritable};
pub use fence::unfenced;
pub use lines::{Line, line_number, lines, same_lines, with_lf};
pub use matcher::{Miss, Replacement};
pub use notebook::{BadNotebook, CellKind, Notebook};
pub use patch::{BadPatch, FilePatch, Hunks};
pub use position::{Position, Unit};
pub use ropey::Rope;
pub use screen::{Excerpt, Screen, as_shown};
pub use typography::{composed, name_key, unicode_forms, with_typography_of};

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
