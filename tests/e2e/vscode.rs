//! Real VS Code, as code-server in Chromium, with the packaged extension. `tests/run` fetches both, if it can.

use crate::support::*;

#[test]
fn every_story_plays() {
    for (name, story) in Story::all(&["stories", "vscode/stories"]) {
        story.play(|home| home.drive(&["node"], "vscode/play.mjs", &name));
    }
}
