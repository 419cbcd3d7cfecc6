//! Help where the user is typing: ghost text, the next edit, and a quick edit of some lines.
//!
//! Nothing here belongs to a chat, and nothing here changes a file: the user takes what is offered, or does not.

mod background;
mod command;
mod cursor;
mod ghost;
mod markers;
mod masking;
mod next;
mod quick_edit;
mod settings;
mod setup;
mod syntax;
mod tally;

use pairls_agent::Feature;

pub fn features() -> Vec<Feature> {
    let as_you_type = Feature::default()
        .setting::<settings::Settings>()
        .command(command::Completion)
        .cancellable_request(ghost::complete)
        .cancellable_request(next::predict)
        .request(next::dismiss)
        .task(background::keep_up);
    vec![as_you_type, Feature::default().request(quick_edit::edit)]
}
