//! `pairls acp`, with the protocol's own Python SDK as the editor. `tests/run` fetches it, or says that it cannot.

use crate::support::*;

#[test]
fn every_story_plays() {
    for (name, story) in Story::all(&["stories", "acp/stories"]) {
        story.play(|home| home.drive(&[&python()], "acp/play.py", &name));
    }
}
