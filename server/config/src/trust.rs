//! A project's own settings cannot loosen a rule or redirect a key until the user has trusted exactly those settings.

use std::{fs, io, path::Path};

use serde_json::{Map, Value};

use crate::{Folders, Section, Untrusted, placeholders};

/// The part of a project's settings that applies without trust.
pub(crate) fn harmless(values: &Map<String, Value>, sections: &[Section]) -> Map<String, Value> {
    let kept = sections.iter().filter_map(|section| {
        // A variable or a file in any setting could carry a secret to wherever that setting is sent.
        let mut value =
            values.get(section.key).filter(|value| !placeholders::has_any(value, !section.is_catalogue))?.clone();
        match section.untrusted {
            Untrusted::Anything => {}
            Untrusted::Nothing => return None,
            Untrusted::Only(restrict) => restrict(&mut value),
        }
        (value.is_null() == values[section.key].is_null()).then(|| (section.key.to_owned(), value))
    });
    kept.collect()
}

/// The sections of a project's settings that need trust, in whole or in part.
pub(crate) fn sensitive(values: &Map<String, Value>, sections: &[Section]) -> Map<String, Value> {
    let harmless = harmless(values, sections);
    let is_known = |key: &str| sections.iter().any(|section| section.key == key);
    let differing = values.iter().filter(|(key, value)| is_known(key) && harmless.get(*key) != Some(value));
    differing.map(|(key, value)| (key.clone(), value.clone())).collect()
}

pub(crate) fn is_granted(folders: &Folders, project: &Path, sensitive: &Map<String, Value>) -> bool {
    let recorded = fs::read_to_string(folders.data.join("trust").join(Folders::key_of(project)));
    recorded.is_ok_and(|recorded| recorded == fingerprint(sensitive))
}

pub(crate) fn grant(folders: &Folders, project: &Path, sensitive: &Map<String, Value>) -> io::Result<()> {
    let folder = folders.data.join("trust");
    pairls_os::files::create_private_folder(&folder)?;
    fs::write(folder.join(Folders::key_of(project)), fingerprint(sensitive))
}

/// Comments, layout and the order of keys do not count.
fn fingerprint(sensitive: &Map<String, Value>) -> String {
    let mut value = Value::Object(sensitive.clone());
    value.sort_all_objects();
    blake3::hash(value.to_string().as_bytes()).to_hex().to_string()
}
