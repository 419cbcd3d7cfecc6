//! A proposed hunk that a model is still writing. It belongs to no chat, so the editor's own undo takes it back.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use pairls_protocol::changes::Hunk;
use pairls_text::EditSet;
use tokio::sync::mpsc;

use crate::{
    Author, Changes, Decided,
    marks::{Body, Mark},
};

pub struct Draft {
    path: PathBuf,
    id: String,
    decisions: mpsc::UnboundedReceiver<Decided>,
}

impl Draft {
    /// Returns when the user has rejected it, or it has gone with its file.
    pub async fn dropped(&mut self) {
        self.decisions.recv().await;
    }
}

impl Changes {
    /// Marks some whole lines of a file whose text is `text`, with nothing yet to take their place.
    pub async fn start_draft(&self, path: &Path, text: &str, range: Range<usize>) -> Draft {
        let (mut review, (sender, decisions)) = (self.review.lock().await, mpsc::unbounded_channel());
        let body = Body::Lines { found: text[range.clone()].to_owned(), range, other: String::new() };
        let mark = Mark { proposal: Some(sender), is_streaming: true, ..Mark::new(&Author::default(), "", body) };
        let (file, id) = (review.file(path), mark.id.clone());
        file.follow(text);
        file.marks.push(mark);
        self.hunks_changed.send_replace(());
        Draft { path: path.to_owned(), id, decisions }
    }

    /// Shows what the model has written so far.
    pub async fn show_draft(&self, draft: &Draft, text: String) {
        let mut review = self.review.lock().await;
        let mark = review.file(&draft.path).marks.iter_mut().find(|mark| mark.id == draft.id);
        if let Some(Mark { body: Body::Lines { other, .. }, .. }) = mark {
            *other = text;
        }
        self.hunks_changed.send_replace(());
    }

    /// Proposes `text`, less the lines at both ends that it leaves as they were. `None` if that is no change.
    pub async fn finish_draft(&self, draft: Draft, text: &str) -> Option<Hunk> {
        let mut review = self.review.lock().await;
        review.hunks(|path| path == draft.path);
        self.hunks_changed.send_replace(());
        let mark = review.remove(&draft.path, std::slice::from_ref(&draft.id)).pop()?;
        let (file, (range, found, _)) = (review.file(&draft.path), mark.lines()?);
        let edits = EditSet::by_line(found, text);
        let changed = edits.iter().next()?.range.start..edits.iter().last()?.range.end;
        // Lines that the user has typed in meanwhile can no longer be told apart.
        let body = if file.text.get(range.clone()) == Some(found) {
            Body::Lines {
                range: range.start + changed.start..range.start + changed.end,
                other: text[changed.start..text.len() - (found.len() - changed.end)].to_owned(),
                found: found[changed].to_owned(),
            }
        } else {
            Body::Lines { range: range.clone(), found: found.to_owned(), other: text.to_owned() }
        };
        file.marks.push(Mark { body, is_streaming: false, ..mark });
        review.hunks(|path| path == draft.path).into_iter().find(|hunk| hunk.id == draft.id)
    }
}
