//! Real VS Code, as code-server in Chromium, with the packaged extension. `tests/run` fetches both, if it can.

use crate::support::*;

stories!(
    "vscode",
    "vscode/play.mjs",
    ["node"],
    [chats, languages, long_work, newcomer, proposed, review, stored, typing]
);
