//! Tools of a few lines each.

mod ask_user;
mod calculator;
mod get_env;
mod open;
mod think;

use pairls_agent::Feature;

pub(crate) fn feature() -> Feature {
    Feature::default()
        .tool(ask_user::AskUser)
        .tool(think::Think)
        .tool(calculator::Calculator)
        .tool(get_env::GetEnv)
        .tool(open::Open)
}
