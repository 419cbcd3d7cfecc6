//! Differences as a patch that `git apply` takes, byte for byte.

use pairls_text::{Node, exact_unified_diff};

use super::Difference;

const CONTEXT_LINES: usize = 3;
const BASE85: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const LINK: &str = "120000";

/// A file as git has it.
#[derive(Clone, Copy, PartialEq)]
struct Blob<'a> {
    mode: &'static str,
    bytes: &'a [u8],
}

/// `prefix` goes before each name.
pub fn git_patch(differences: &[Difference], prefix: &str) -> String {
    let mut patch = String::new();
    for Difference { name, old, new } in differences {
        let (name, old, new) = (format!("{prefix}{name}"), blob(old.as_ref()), blob(new.as_ref()));
        if old.zip(new).is_some_and(|(old, new)| (old.mode == LINK) != (new.mode == LINK)) {
            patch.extend([file_patch(&name, old, None), file_patch(&name, None, new)]);
        } else if old != new {
            patch += &file_patch(&name, old, new);
        }
    }
    patch
}

fn blob(node: Option<&Node>) -> Option<Blob<'_>> {
    match node? {
        Node::File { bytes, mode } => {
            Some(Blob { mode: if mode.unwrap_or(0) & 0o100 == 0 { "100644" } else { "100755" }, bytes })
        }
        Node::Link { target } => Some(Blob { mode: LINK, bytes: target.as_os_str().as_encoded_bytes() }),
        Node::Folder { .. } => None,
    }
}

fn file_patch(name: &str, old: Option<Blob>, new: Option<Blob>) -> String {
    let [from, to] = ["a/", "b/"].map(|side| quoted(&format!("{side}{name}")));
    let (modes, same_mode) = match (old.map(|old| old.mode), new.map(|new| new.mode)) {
        (Some(old), Some(new)) if old == new => (String::new(), format!(" {old}")),
        (Some(old), Some(new)) => (format!("old mode {old}\nnew mode {new}\n"), String::new()),
        (Some(old), None) => (format!("deleted file mode {old}\n"), String::new()),
        (None, new) => (format!("new file mode {}\n", new.unwrap_or_default()), String::new()),
    };
    let head = format!("diff --git {from} {to}\n{modes}index {}..{}{same_mode}\n", object_name(old), object_name(new));
    let [before, after] = [old, new].map(|blob| blob.map_or(&[][..], |blob| blob.bytes));
    let as_text = |bytes| std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let or_none = |name, blob: Option<Blob>| if blob.is_some() { name } else { "/dev/null".to_owned() };
    match as_text(before).zip(as_text(after)) {
        _ if before == after => head,
        Some((before, after)) => {
            format!(
                "{head}--- {}\n+++ {}\n{}",
                or_none(from, old),
                or_none(to, new),
                exact_unified_diff(before, after, CONTEXT_LINES)
            )
        }
        None => format!("{head}GIT binary patch\n{}{}", literal(after), literal(before)),
    }
}

fn quoted(name: &str) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"\\".contains(byte);
    let shown =
        |byte: &u8| if is_plain(byte) || *byte == b' ' { char::from(*byte).into() } else { format!("\\{byte:03o}") };
    let bytes = name.as_bytes().iter();
    if bytes.clone().all(is_plain) { name.to_owned() } else { format!("\"{}\"", bytes.map(shown).collect::<String>()) }
}

fn object_name(blob: Option<Blob>) -> String {
    let Some(Blob { bytes, .. }) = blob else { return "0".repeat(40) };
    let object = [format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat();
    let digest = ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, &object);
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Compressed, and in base 85, with a letter for the length of each line.
fn literal(bytes: &[u8]) -> String {
    let mut text = format!("literal {}\n", bytes.len());
    let mut packed = Vec::new();
    // Reading from memory cannot fail.
    let _ = std::io::copy(&mut flate2::read::ZlibEncoder::new(bytes, Default::default()), &mut packed);
    for line in packed.chunks(52) {
        text.push(BASE85[9 + line.len()].into());
        for group in line.chunks(4) {
            let word = u32::from_be_bytes(std::array::from_fn(|at| group.get(at).copied().unwrap_or(0)));
            text.extend((0..5).rev().map(|digit| char::from(BASE85[(word / 85_u32.pow(digit) % 85) as usize])));
        }
        text.push('\n');
    }
    text + "\n"
}
