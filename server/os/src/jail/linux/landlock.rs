//! Limits writes, and keeps a program from looking into processes outside, their environments included.

use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, path_beneath_rules,
};

use crate::jail::Walls;

/// The first version forbids every move between folders, which breaks ordinary builds.
const OLDEST: ABI = ABI::V2;
/// This one adds truncation. Later ones add rights that are not writes to files.
const NEWEST: ABI = ABI::V3;

fn ruleset(also: BitFlags<AccessFs>) -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(OLDEST) | also)?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_write(NEWEST))?
        .create()
}

pub(super) fn try_out() -> Result<(), RulesetError> {
    ruleset(BitFlags::empty()).map(drop)
}

/// With `should_hide`, it also refuses to read the hidden files that are in no writable folder.
pub(super) fn restrict(walls: &Walls, should_hide: bool) -> Result<(), RulesetError> {
    let reading = if should_hide { AccessFs::ReadFile.into() } else { BitFlags::empty() };
    let mut rules =
        ruleset(reading)?.add_rules(path_beneath_rules(&walls.writable, AccessFs::from_write(NEWEST) | reading))?;
    if should_hide {
        let hidden: Vec<_> = walls.hidden_places().filter(|place| !walls.allows_writing(place)).collect();
        let readable = all_but(Path::new("/"), &hidden).into_iter().chain([walls.project.clone()]);
        rules = rules.add_rules(path_beneath_rules(readable, reading))?;
    }
    rules.restrict_self().map(drop)
}

/// The fewest places that hold all under `folder` except `left_out`.
fn all_but(folder: &Path, left_out: &[&Path]) -> Vec<PathBuf> {
    if left_out.contains(&folder) {
        return Vec::new();
    }
    if !left_out.iter().any(|path| path.starts_with(folder)) {
        return vec![folder.to_owned()];
    }
    // A rule for a link would be one for what it leads to.
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    entries.flat_map(|entry| all_but(&entry.path(), left_out)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_out_is_under_no_place() {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let places = all_but(&source, &[&source.join("jail/linux")]);
        assert!(["lib.rs", "process", "jail/linux.rs"].iter().all(|name| places.contains(&source.join(name))));
        assert!(!places.iter().any(|place| source.join("jail/linux/landlock.rs").starts_with(place)));
    }
}
