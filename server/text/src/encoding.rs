//! From a file's bytes to text, and from edits of that text back to bytes.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::EditSet;

/// How much of a legacy file, from its first byte outside ASCII, is looked at to guess its encoding.
const GUESSED_BYTES: usize = 64 * 1024;

/// How a file stores its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Format {
    encoding: &'static Encoding,
    bom_bytes: usize,
}

/// A file's text, without its byte order mark.
#[derive(Debug, Clone)]
pub struct Decoded {
    pub text: String,
    pub format: Format,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unwritable {
    #[error("the file's encoding is {encoding}, which cannot represent {character:?}")]
    Character { character: char, encoding: &'static str },
    #[error("the file is not valid {encoding} next to the change, so writing it would damage other text")]
    Damaged { encoding: &'static str },
}

impl Decoded {
    /// How much of a file's start tells binary data from text.
    pub const SNIFFED_BYTES: usize = 8192;

    pub fn is_binary(bytes: &[u8]) -> bool {
        match Encoding::for_bom(bytes) {
            // UTF-32 starts like UTF-16, and is not among the encodings that we can write.
            Some(_) => bytes.starts_with(b"\xFF\xFE\0\0"),
            // A PDF may be all ASCII, and still its bytes are not its text.
            None => bytes.starts_with(b"%PDF-") || bytes[..bytes.len().min(Self::SNIFFED_BYTES)].contains(&0),
        }
    }

    /// `None` for binary data.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let format = Format::detect(bytes)?;
        Some(Self { text: format.decode(bytes), format })
    }
}

impl Format {
    fn detect(bytes: &[u8]) -> Option<Self> {
        if Decoded::is_binary(bytes) {
            return None;
        } else if let Some((encoding, bom_bytes)) = Encoding::for_bom(bytes) {
            return Some(Self { encoding, bom_bytes });
        }
        let encoding = if is_mostly_utf8(bytes) { UTF_8 } else { guess_legacy(bytes) };
        Some(Self { encoding, bom_bytes: 0 })
    }

    pub fn name(self) -> &'static str {
        self.encoding.name()
    }

    fn decode(self, bytes: &[u8]) -> String {
        self.encoding.decode_without_bom_handling(&bytes[self.bom_bytes..]).0.into_owned()
    }

    /// Applies `edits` of the decoded text to the file's `bytes`.
    ///
    /// Only the new text is encoded. Every other byte is copied, so one that does not survive decoding survives this.
    pub fn splice(self, bytes: &[u8], edits: &EditSet) -> Result<Vec<u8>, Unwritable> {
        let text = self.decode(bytes);
        let mut offsets = ByteOffsets { format: self, bytes, text: &text, in_bytes: self.bom_bytes, in_text: 0 };
        let (mut result, mut copied) = (Vec::with_capacity(bytes.len()), 0);
        for edit in edits.iter() {
            result.extend(&bytes[copied..offsets.advance_to(edit.range.start)]);
            self.encode(&edit.text, &mut result)?;
            copied = offsets.advance_to(edit.range.end);
        }
        result.extend(&bytes[copied..]);
        if self.decode(&result) != edits.apply(&text) {
            return Err(Unwritable::Damaged { encoding: self.name() });
        }
        Ok(result)
    }

    fn encode(self, text: &str, into: &mut Vec<u8>) -> Result<(), Unwritable> {
        if self.encoding == UTF_16LE {
            into.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            into.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            let (bytes, _, lossy) = self.encoding.encode(text);
            let is_missing = |character: &char| self.encoding.encode(character.encode_utf8(&mut [0; 4])).2;
            if lossy && let Some(character) = text.chars().find(is_missing) {
                return Err(Unwritable::Character { character, encoding: self.name() });
            }
            into.extend(bytes.iter());
        }
        Ok(())
    }
}

/// A UTF-8 file with a stray byte is still UTF-8: new text in another encoding would leave it in two.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    if str::from_utf8(bytes).is_ok() {
        return true;
    }
    let (wide, stray) = bytes.utf8_chunks().fold((0, 0), |(wide, stray), chunk| {
        (wide + chunk.valid().chars().filter(|char| !char.is_ascii()).count(), stray + chunk.invalid().len())
    });
    wide >= stray
}

fn guess_legacy(bytes: &[u8]) -> &'static Encoding {
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + GUESSED_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    let guess = detector.guess(None, Utf8Detection::Deny);
    match guess.is_single_byte() {
        true if reads_as_japanese(bytes) => SHIFT_JIS,
        // A few accents tell too little to choose against the commonest encoding.
        true if bytes.iter().filter(|byte| !byte.is_ascii()).nth(3).is_none() => WINDOWS_1252,
        _ => guess,
    }
}

/// The detector wants a sentence or more, and takes a short Shift-JIS comment for European punctuation.
fn reads_as_japanese(bytes: &[u8]) -> bool {
    // Common kana and kanji start with bytes that no European encoding gives to ordinary letters.
    let is_common = |char: char| {
        SHIFT_JIS.encode(char.encode_utf8(&mut [0; 4])).0.first().is_some_and(|&lead| (0x81..0xA0).contains(&lead))
    };
    SHIFT_JIS.decode_without_bom_handling_and_without_replacement(bytes).is_some_and(|text| {
        let mut neighbours = text.chars().zip(text.chars().skip(1)).filter(|(a, b)| !a.is_ascii() && a != b);
        neighbours.any(|(a, b)| is_common(a) && is_common(b))
    })
}

/// Walks a file's bytes and its text in step.
struct ByteOffsets<'a> {
    format: Format,
    bytes: &'a [u8],
    text: &'a str,
    in_bytes: usize,
    in_text: usize,
}

impl ByteOffsets<'_> {
    fn advance_to(&mut self, offset: usize) -> usize {
        let (encoding, rest) = (self.format.encoding, &self.bytes[self.in_bytes..]);
        let passed = &self.text[self.in_text..offset];
        let length = if encoding == UTF_16LE || encoding == UTF_16BE {
            2 * passed.encode_utf16().count()
        } else if encoding == UTF_8 {
            utf8_length(rest, passed.len())
        } else {
            legacy_length(encoding, rest, passed.len())
        };
        (self.in_bytes, self.in_text) = (self.in_bytes + length.min(rest.len()), offset);
        self.in_bytes
    }
}

/// How many of `bytes` decode to the first `wanted` bytes of text.
fn utf8_length(bytes: &[u8], mut wanted: usize) -> usize {
    let mut length = 0;
    // A stray sequence is never longer than the replacement character that stands for it.
    for chunk in bytes[..bytes.len().min(wanted)].utf8_chunks() {
        if wanted <= chunk.valid().len() {
            break;
        }
        length += chunk.valid().len() + chunk.invalid().len();
        wanted = wanted.saturating_sub(chunk.valid().len() + char::REPLACEMENT_CHARACTER.len_utf8());
    }
    length + wanted
}

fn legacy_length(encoding: &'static Encoding, bytes: &[u8], wanted: usize) -> usize {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let (mut length, mut decoded) = (0, 0);
    while decoded < wanted && length < bytes.len() {
        decoded += decoder.decode_to_utf8(&bytes[length..=length], &mut [0; 16], false).2;
        length += 1;
    }
    length
}

#[cfg(test)]
mod tests {
    use encoding_rs::{EUC_KR, GBK, WINDOWS_1251};
    use proptest::prelude::*;

    use super::*;
    use crate::Replacement;

    fn edited(bytes: &[u8], old: &str, new: &str) -> Result<Vec<u8>, Unwritable> {
        let Decoded { text, format } = Decoded::new(bytes).unwrap();
        format.splice(bytes, &Replacement::new(old, new).find(&text).unwrap())
    }

    #[test]
    fn a_byte_order_mark_stays_and_is_not_text() {
        assert_eq!(edited(b"\xEF\xBB\xBFone\n", "one", "two").unwrap(), b"\xEF\xBB\xBFtwo\n");
    }

    #[test]
    fn new_text_is_in_the_files_encoding_or_refused() {
        let latin = b"x = 1\n# Le caf\xE9 est d\xE9j\xE0 pr\xEAt.\n";
        assert_eq!(edited(latin, "x = 1", "é").unwrap(), [b"\xE9", &latin[5..]].concat());
        assert_eq!(edited(b"na\xEFve\n", "naïve", "naïf").unwrap(), b"na\xEFf\n");
        let refusal = Unwritable::Character { character: '日', encoding: "windows-1252" };
        assert_eq!(edited(latin, "1", "日本"), Err(refusal));
        let japanese = |text| SHIFT_JIS.encode(text).0.into_owned();
        assert_eq!(
            edited(&japanese("これは日本語です。\nx\n"), "x", "追加").unwrap(),
            japanese("これは日本語です。\n追加\n")
        );
    }

    #[test]
    fn a_stray_byte_in_utf8_survives() {
        let before = ["déjà é ".as_bytes(), b"\xFF\xE2\x82 x\n"].concat();
        assert_eq!(edited(&before, "x", "ü").unwrap(), [&before[..before.len() - 2], "ü\n".as_bytes()].concat());
    }

    #[test]
    fn binary_data_is_not_text() {
        assert!(Decoded::new(b"\x7FELF\x02\0\0").is_none());
    }

    fn formats() -> impl Strategy<Value = (Format, &'static str)> {
        let with = |encoding, bom_bytes, words| (Format { encoding, bom_bytes }, words);
        prop::sample::select(vec![
            with(UTF_8, 0, "é 😀 中"),
            with(UTF_8, 3, "é 😀 中"),
            with(UTF_16LE, 2, "é 😀 中"),
            with(UTF_16BE, 2, "é 😀 中"),
            with(WINDOWS_1252, 0, "le café est déjà prêt"),
            with(WINDOWS_1251, 0, "это русский текст"),
            with(SHIFT_JIS, 0, "これは日本語の表です"),
            with(GBK, 0, "这是一个中文的句子"),
            with(EUC_KR, 0, "이것은 한국어 문장입니다"),
        ])
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_edit_changes_no_byte_outside_its_span(
            (format, words) in formats(),
            endings in prop::collection::vec(prop::sample::select(vec!["\n", "\r\n", "\r"]), 3..9),
            target: prop::sample::Index,
            final_newline: bool,
        ) {
            let encode = |text: &str| {
                let mut bytes = Vec::new();
                format.encode(text, &mut bytes).unwrap();
                bytes
            };
            let mut text = if format.bom_bytes > 0 { "\u{FEFF}".to_owned() } else { String::new() };
            text.extend(endings.iter().enumerate().map(|(n, ending)| format!("{words} <{n}>{ending}")));
            text += if final_newline { "" } else { "end" };
            let target = target.index(endings.len());
            let (old, new) = (format!("<{target}>"), format!("{words}\nnew"));
            let (before, after) = text.split_once(&old).unwrap();

            let expected = [encode(before), encode(&new.replace('\n', endings[target])), encode(after)].concat();
            prop_assert_eq!(edited(&encode(&text), &old, &new).unwrap(), expected);
        }
    }
}
