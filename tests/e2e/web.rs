//! The page of `pairls serve`, in real Chromium.

use crate::support::*;

#[test]
fn every_story_plays() {
    for (name, story) in Story::all(&["web/stories"]) {
        story.play(|home| home.drive(&["node"], "web/play.mjs", &name));
    }
}
