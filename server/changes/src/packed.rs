//! A change as it is stored: a small description, and up to two contents beside it. This is a stored format.

use std::path::PathBuf;

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use pairls_text::{Change, EditSet, Node};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outline {
    Edit { path: PathBuf },
    Swap { path: PathBuf, old: Option<Shape>, new: Option<Shape> },
    Move { from: PathBuf, to: PathBuf },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shape {
    File { mode: Option<u32> },
    Link { target: PathBuf },
    Folder { mode: Option<u32> },
}

/// The old content and the new.
pub(crate) type Contents = [Option<Vec<u8>>; 2];

pub(crate) fn pack(change: Change) -> (Outline, Contents) {
    let split = |node| match node {
        Some(Node::File { bytes, mode }) => (Some(Shape::File { mode }), Some(bytes)),
        Some(Node::Link { target }) => (Some(Shape::Link { target }), None),
        Some(Node::Folder { mode }) => (Some(Shape::Folder { mode }), None),
        None => (None, None),
    };
    match change {
        Change::Edit { path, base, edits } => {
            let edited = edits.apply(&base);
            (Outline::Edit { path }, [Some(base.into()), Some(edited.into())])
        }
        Change::Swap { path, old, new } => {
            let [(old, old_bytes), (new, new_bytes)] = [old, new].map(split);
            (Outline::Swap { path, old, new }, [old_bytes, new_bytes])
        }
        Change::Move { from, to } => (Outline::Move { from, to }, [None, None]),
    }
}

pub(crate) fn unpack(outline: Outline, [old_bytes, new_bytes]: Contents) -> anyhow::Result<Change> {
    let present = |bytes: Option<Vec<u8>>| bytes.context("a stored change has lost its content");
    let join = |shape, bytes| match shape {
        Some(Shape::File { mode }) => anyhow::Ok(Some(Node::File { bytes: present(bytes)?, mode })),
        Some(Shape::Link { target }) => Ok(Some(Node::Link { target })),
        Some(Shape::Folder { mode }) => Ok(Some(Node::Folder { mode })),
        None => Ok(None),
    };
    Ok(match outline {
        Outline::Edit { path } => {
            let base = String::from_utf8(present(old_bytes)?)?;
            Change::Edit { path, edits: EditSet::between(&base, str::from_utf8(&present(new_bytes)?)?), base }
        }
        Outline::Swap { path, old, new } => {
            Change::Swap { path, old: join(old, old_bytes)?, new: join(new, new_bytes)? }
        }
        Outline::Move { from, to } => Change::Move { from, to },
    })
}

/// Content as a database holds it: compressed, under its hash.
pub(crate) struct Blob {
    pub(crate) hash: [u8; 32],
    pub(crate) compressed: Vec<u8>,
}

impl Blob {
    pub(crate) fn new(bytes: &[u8]) -> Self {
        Self { hash: blake3::hash(bytes).into(), compressed: lz4_flex::compress_prepend_size(bytes) }
    }

    /// The content, checked against the hash, since it is about to be written over someone's file.
    pub(crate) fn open(&self) -> anyhow::Result<Vec<u8>> {
        let bytes = lz4_flex::decompress_size_prepended(&self.compressed).ok();
        bytes.filter(|bytes| blake3::hash(bytes) == self.hash).context("a stored content is damaged")
    }
}

/// For `#[serde(with)]`: changes inside a JSON document.
pub(crate) mod inline {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(changes: &[Change], serializer: S) -> Result<S::Ok, S::Error> {
        let encode = |contents: Contents| contents.map(|bytes| bytes.map(|bytes| BASE64_STANDARD.encode(bytes)));
        serializer.collect_seq(changes.iter().cloned().map(pack).map(|(outline, contents)| (outline, encode(contents))))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Change>, D::Error> {
        let decode = |text: Option<String>| BASE64_STANDARD.decode(text?).ok();
        let stored = Vec::<(Outline, [Option<String>; 2])>::deserialize(deserializer)?.into_iter();
        stored
            .map(|(outline, contents)| unpack(outline, contents.map(decode)).map_err(serde::de::Error::custom))
            .collect()
    }
}

/// For `#[serde(with)]`: a regular file inside a JSON document.
pub(crate) mod inline_file {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(node: &Option<Node>, serializer: S) -> Result<S::Ok, S::Error> {
        let Some(Node::File { bytes, mode }) = node else { return serializer.serialize_none() };
        serializer.serialize_some(&(BASE64_STANDARD.encode(bytes), mode))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Node>, D::Error> {
        let stored = Option::<(String, Option<u32>)>::deserialize(deserializer)?;
        Ok(stored.and_then(|(text, mode)| Some(Node::File { bytes: BASE64_STANDARD.decode(text).ok()?, mode })))
    }
}
