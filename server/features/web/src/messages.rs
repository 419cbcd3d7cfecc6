//! Mail and chat messages. Sending needs the permission `send`.

mod channels;
mod gmail;
mod mime;

use pairls_agent::Feature;

pub(crate) fn feature() -> Feature {
    let mail = ("gmail", "Search, read, draft and send the user's mail (email) in Gmail.");
    let chat = ("send_channel_message", "Send the user a short message on Telegram or Discord.");
    Feature::default()
        .group("messages")
        .signs_in_to("gmail")
        .setting::<gmail::Settings>()
        .setting::<channels::Settings>()
        .on_search(mail, gmail::act, gmail::effects)
        .on_search(chat, channels::act, channels::effects)
}
