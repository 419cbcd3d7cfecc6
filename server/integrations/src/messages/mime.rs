//! A plain-text mail, as it goes on the wire.

use anyhow::ensure;
use base64::{Engine, prelude::BASE64_STANDARD};

/// Each header is left out if it is empty. Those in `recipients` are lists of addresses.
pub(super) fn compose(recipients: [(&str, &str); 3], others: [(&str, &str); 3], body: &str) -> anyhow::Result<String> {
    let mut mail = String::new();
    for (index, (name, value)) in
        recipients.iter().chain(&others).enumerate().filter(|(_, (_, value))| !value.trim().is_empty())
    {
        ensure!(!value.contains(char::is_control), "the header {name} must be one line");
        let value = if index < recipients.len() { addresses(value)? } else { encoded(value.trim()) };
        mail += &format!("{name}: {value}\r\n");
    }
    mail += "MIME-Version: 1.0\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n";
    let body = body.replace("\r\n", "\n").replace('\n', "\r\n");
    mail.extend(body.as_bytes().chunks(57).map(|line| BASE64_STANDARD.encode(line) + "\r\n"));
    Ok(mail)
}

fn addresses(list: &str) -> anyhow::Result<String> {
    let mut is_quoted = false;
    let divides = |char| {
        is_quoted ^= char == '"';
        matches!(char, ',' | ';') && !is_quoted
    };
    let one = |written: &str| {
        let (name, address) = written.strip_suffix('>').and_then(|rest| rest.rsplit_once('<')).unwrap_or(("", written));
        let is_plain = address.bytes().all(|byte| byte.is_ascii_graphic() && !b"<>()\",;:\\".contains(&byte));
        ensure!(
            is_plain && address.split('@').filter(|part| !part.is_empty()).count() == 2,
            "`{written}` is no mail address"
        );
        Ok(match name.trim().trim_matches('"') {
            "" => address.to_owned(),
            name if encoded(name) == name => format!("\"{}\" <{address}>", name.replace(['"', '\\'], "")),
            name => format!("{} <{address}>", encoded(name)),
        })
    };
    Ok(list
        .split(divides)
        .map(str::trim)
        .filter(|written| !written.is_empty())
        .map(one)
        .collect::<anyhow::Result<Vec<_>>>()?
        .join(",\r\n "))
}

/// As RFC 2047 has it, unless it can stand as it is.
fn encoded(mut text: &str) -> String {
    if text.is_ascii() && text.len() < 900 && !text.contains("=?") {
        return text.to_owned();
    }
    let words = std::iter::from_fn(|| {
        let word;
        (word, text) = text.split_at(text.floor_char_boundary(39));
        (!word.is_empty()).then(|| format!("=?utf-8?B?{}?=", BASE64_STANDARD.encode(word)))
    });
    words.collect::<Vec<_>>().join("\r\n ")
}
