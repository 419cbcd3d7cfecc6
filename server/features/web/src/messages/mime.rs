//! A plain-text mail, as it goes on the wire.

use anyhow::ensure;
use mail_builder::{MessageBuilder, headers::address::Address};

/// `recipients` are headers with lists of addresses. `answered` is the id of an earlier mail, or empty.
pub(super) fn compose(
    recipients: [(&str, &str); 3],
    subject: &str,
    answered: &str,
    body: &str,
) -> anyhow::Result<String> {
    for (name, value) in recipients.into_iter().chain([("Subject", subject), ("In-Reply-To", answered)]) {
        ensure!(!value.contains(char::is_control), "the header {name} must be one line");
    }
    let mut mail = MessageBuilder::new().subject(subject.trim()).text_body(body);
    for (name, list) in recipients.into_iter().filter(|(_, list)| !list.trim().is_empty()) {
        mail = mail.header(name, Address::new_list(addresses(list)?));
    }
    let answered = answered.trim().trim_matches(['<', '>']);
    if !answered.is_empty() {
        mail = mail.in_reply_to(answered).references(answered);
    }
    Ok(mail.write_to_string()?)
}

fn addresses(list: &str) -> anyhow::Result<Vec<Address<'static>>> {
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
        let name = Some(name.trim().trim_matches('"').to_owned()).filter(|name| !name.is_empty());
        Ok(Address::new_address(name, address.to_owned()))
    };
    list.split(divides).map(str::trim).filter(|written| !written.is_empty()).map(one).collect()
}
