//! Changes one value in a settings file, and leaves its comments and layout alone.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use crate::{
    Problem,
    layer::{Layer, parse_options, read_text},
};

pub(crate) fn set(path: &Path, key: &[&str], value: &Value) -> Result<(), Problem> {
    change(path, key, |object, name| match property(object, name) {
        Some(property) => property.set_value(input(value)),
        None => drop(object.append(name, input(value))),
    })
}

/// Adds an item to a list, unless it is there.
pub(crate) fn add(path: &Path, key: &[&str], item: &Value) -> Result<(), Problem> {
    change(path, key, |object, name| {
        let property = property(object, name).unwrap_or_else(|| object.append(name, CstInputValue::Array(Vec::new())));
        let list = property.array_value_or_set();
        if !list.elements().iter().any(|element| element.to_serde_value().as_ref() == Some(item)) {
            list.ensure_multiline();
            list.append(input(item));
        }
    })
}

/// Takes an item out of a list.
pub(crate) fn remove(path: &Path, key: &[&str], item: &Value) -> Result<(), Problem> {
    let mut was_there = false;
    change(path, key, |object, name| {
        let elements = property(object, name).and_then(|property| property.array_value()).map(|list| list.elements());
        for element in elements.into_iter().flatten().filter(|element| element.to_serde_value().as_ref() == Some(item))
        {
            element.remove();
            was_there = true;
        }
    })?;
    if was_there { Ok(()) } else { Err(Problem::in_file(path, "that is not written there as such; edit the file")) }
}

/// Of a repeated key, the last is the one that counts.
fn property(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    let is_named = |property: &CstObjectProp| {
        property.name().is_some_and(|found| found.decoded_value().is_ok_and(|found| found == name))
    };
    object.properties().into_iter().rfind(is_named)
}

/// Gives `edit` the object that holds `key`, and the key's last name.
fn change(path: &Path, key: &[&str], edit: impl FnOnce(&CstObject, &str)) -> Result<(), Problem> {
    let failed = |error: io::Error| Problem::in_file(path, format!("cannot save: {error}"));
    // Dotfile managers make this file a link, and the link must survive.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map_err(failed)?;
    // The folder is locked rather than the file, because saving replaces the file.
    let _lock = pairls_os::files::lock_folder(folder).map_err(failed)?;

    let text = read_text(path)?.unwrap_or_default();
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Problem::in_file(path, "cannot save without damaging text that is not UTF-8"));
    }
    Layer::parse(path, text.clone())?;
    let root = CstRootNode::parse(&text, &parse_options()).map_err(|error| Problem::in_file(path, error))?;
    let Some((name, parents)) = key.split_last() else { return Ok(()) };
    let object = parents.iter().fold(root.object_value_or_set(), |object, parent| object.object_value_or_set(parent));
    edit(&object, name);
    replace(folder, &target, root.to_string()).map_err(failed)
}

/// Replaces a file all at once, or makes it. A link in its place survives.
pub fn write_whole(path: &Path, content: &[u8]) -> Result<(), Problem> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().unwrap_or(Path::new("."));
    let written = fs::create_dir_all(folder).and_then(|()| replace(folder, &target, content));
    written.map_err(|error| Problem::in_file(path, format!("cannot save: {error}")))
}

/// A new file is one that only its owner can read.
pub(crate) fn replace(folder: &Path, target: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(content.as_ref())?;
    draft.as_file().sync_all()?;
    if let Ok(existing) = fs::metadata(target) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    let draft = draft.into_temp_path();
    pairls_os::files::patiently(|| fs::rename(&draft, target))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(name, value)| (name.clone(), input(value))).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn comments_a_link_and_simultaneous_changes_all_survive() {
        let home = tempfile::tempdir().unwrap();
        let (real, link) = (home.path().join("real.json"), home.path().join("config.json"));
        fs::write(&real, "// mine\n{\n  \"model\": \"a/b\", // the usual\n}\n").unwrap();
        pairls_os::files::symlink(&real, &link).unwrap();

        std::thread::scope(|scope| {
            for n in 0..8 {
                let link = &link;
                scope.spawn(move || set(link, &["nested", &format!("key{n}")], &json!(n)).unwrap());
            }
        });
        set(&link, &["model"], &json!("c/d")).unwrap();

        let text = fs::read_to_string(&real).unwrap();
        assert!(text.starts_with("// mine\n{\n  \"model\": \"c/d\", // the usual\n"), "{text}");
        assert_eq!(text.matches("key").count(), 8);
        assert!(link.is_symlink());
    }

    #[test]
    fn a_list_grows_and_shrinks_around_its_comments() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("config.json");
        fs::write(&path, "{\n  \"list\": [\n    1, // first\n    2\n  ]\n}").unwrap();
        [3, 3].iter().for_each(|item| add(&path, &["list"], &json!(item)).unwrap());
        remove(&path, &["list"], &json!(2)).unwrap();
        assert!(remove(&path, &["list"], &json!(2)).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "{\n  \"list\": [\n    1, // first\n    3\n  ]\n}");
    }

    #[test]
    fn a_broken_file_is_not_rewritten() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("config.json");
        fs::write(&path, "{\n  ?\n}").unwrap();
        assert_eq!(set(&path, &["model"], &json!("a/b")).unwrap_err().position, Some((2, 3)));
        assert_eq!(fs::read_to_string(&path).unwrap(), "{\n  ?\n}");
    }
}
