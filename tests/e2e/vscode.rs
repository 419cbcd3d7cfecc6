//! Real VS Code, as code-server in Chromium, with the packaged extension. `tests/run` fetches both, if it can.

use crate::support::*;

stories!(
    "vscode",
    "vscode/play.mjs",
    ["node"],
    [
        chats,
        closed_files,
        languages,
        long_work,
        newcomer,
        proposed,
        quick_edit,
        review,
        stored,
        suggestions,
        typing,
        whole_change
    ]
);
