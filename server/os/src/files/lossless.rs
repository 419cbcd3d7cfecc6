//! For `#[serde(with)]`: paths and other names from the system, which need not be text.

use std::ffi::{OsStr, OsString};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
enum Name {
    Text(String),
    Bytes(Vec<u8>),
}

impl Name {
    fn new(name: impl AsRef<OsStr>) -> Self {
        let name = name.as_ref();
        name.to_str().map_or_else(|| Self::Bytes(name.as_encoded_bytes().into()), |text| Self::Text(text.into()))
    }

    fn into<T: From<OsString>>(self) -> T {
        T::from(match self {
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => super::name_from_bytes(&bytes),
        })
    }
}

pub fn serialize<Output: Serializer>(name: &impl AsRef<OsStr>, output: Output) -> Result<Output::Ok, Output::Error> {
    Name::new(name).serialize(output)
}

pub fn deserialize<'de, Input: Deserializer<'de>, T: From<OsString>>(input: Input) -> Result<T, Input::Error> {
    Name::deserialize(input).map(Name::into)
}

pub mod list {
    use super::*;

    pub fn serialize<Output: Serializer>(
        names: &[impl AsRef<OsStr>],
        output: Output,
    ) -> Result<Output::Ok, Output::Error> {
        output.collect_seq(names.iter().map(Name::new))
    }

    pub fn deserialize<'de, Input: Deserializer<'de>, T: From<OsString>>(input: Input) -> Result<Vec<T>, Input::Error> {
        Ok(Vec::<Name>::deserialize(input)?.into_iter().map(Name::into).collect())
    }
}

pub(crate) mod map {
    use super::*;
    use crate::process::Variables;

    pub(crate) fn serialize<Output: Serializer>(
        pairs: &Variables,
        output: Output,
    ) -> Result<Output::Ok, Output::Error> {
        output.collect_seq(pairs.iter().map(|(name, value)| [name, value].map(Name::new)))
    }

    pub(crate) fn deserialize<'de, Input: Deserializer<'de>>(input: Input) -> Result<Variables, Input::Error> {
        Ok(Vec::<[Name; 2]>::deserialize(input)?.into_iter().map(|[name, value]| (name.into(), value.into())).collect())
    }
}
