//! What goes to the model along with a user's message.

use std::fmt::Write;

use anyhow::ensure;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use pairls_llm::Image;
use pairls_protocol::{
    ErrorKind, code_block,
    request::{Screen, Selection},
};

use crate::{
    engine::{Attachment, Context},
    log::clipped,
};

const MAX_IMAGES: usize = 8;

const MAX_WINDOWS: usize = 8;
const GIST_CHARS: usize = 80;
const MAX_PROBLEMS: usize = 30;
const PROBLEM_BYTES: usize = 2_000;

impl Context {
    /// Whatever features find that the message refers to, what is on the screen, and the selection. It may block.
    pub(crate) fn attachments(&self, message: &str, selection: Option<&Selection>, screen: &Screen) -> Vec<Attachment> {
        let attachers = self.project().features.iter().flat_map(|feature| &feature.attachers);
        let found = attachers.flat_map(|attach| attach(self, message, screen));
        found
            .chain(self.in_view(&screen.visible, selection))
            .chain(selection.map(|selection| self.quote(selection)))
            .collect()
    }

    fn in_view(&self, visible: &[Selection], selection: Option<&Selection>) -> Option<Attachment> {
        let readable: Vec<_> = visible.iter().filter(|window| self.may_read(&window.path)).take(MAX_WINDOWS).collect();
        let places: Vec<_> = readable.iter().map(|window| self.place_of(window)).collect();
        let others = readable.iter().filter(|window| selection.is_none_or(|selection| selection.path != window.path));
        let label = match others.count() {
            0 => return None,
            1 => "the name of another file in view".to_owned(),
            count => format!("the names of {count} other files in view"),
        };
        Some(Attachment { label, text: format!("The user's screen shows {}.", places.join(", ")) })
    }

    fn place_of(&self, selection: &Selection) -> String {
        let ((first, last), name) =
            (lines_of(selection), self.workspace().show(&self.workspace().resolve(&selection.path)));
        if first == last { format!("{name}:{first}") } else { format!("{name}:{first}-{last}") }
    }

    /// Tells the model where the user is, with the selected text if it may be read.
    fn quote(&self, selection: &Selection) -> Attachment {
        let ((first, last), path) = (lines_of(selection), self.workspace().resolve(&selection.path));
        let mut quote = format!("The user is at lines {first}-{last} of {}", self.workspace().show(&path));
        let mut label = self.place_of(selection);
        match self.may_read(&selection.path).then(|| self.workspace().text(&path).ok().flatten()).flatten() {
            Some(text) => {
                let lines: Vec<_> =
                    pairls_text::lines(&text).take(last).skip(first - 1).map(|line| line.content).collect();
                let _ = write!(quote, ":\n{}", self.quoted(&lines.join("\n")));
                for problem in selection.problems.iter().take(MAX_PROBLEMS) {
                    let _ = write!(quote, "\nTheir editor reports there: {}", clipped(problem, PROBLEM_BYTES));
                }
                if let Some(problem) = selection.problems.first() {
                    let gist: String = problem.lines().next().unwrap_or_default().chars().take(GIST_CHARS).collect();
                    let _ = write!(label, " ({gist})");
                }
            }
            None => label.push_str(" (without its text)"),
        }
        if selection.rewrite {
            quote.push_str("\nThey want just these lines rewritten, in the file, as follows.");
        }
        Attachment { label, text: quote }
    }

    /// Text as a block of code, cut to the model's budget.
    pub fn quoted(&self, text: &str) -> String {
        match text.split_at(text.floor_char_boundary(self.output_budget())) {
            (all, "") => code_block("", all),
            (kept, rest) => format!(
                "{}\n[{} more bytes are left out]",
                code_block("", &self.secrets().before_cut(kept)),
                rest.len()
            ),
        }
    }
}

fn lines_of(Selection { first_line, last_line, .. }: &Selection) -> (usize, usize) {
    (*first_line.min(last_line).max(&1), *first_line.max(last_line).max(&1))
}

/// The images of a message, which come as base64, and a note for each that cannot be sent. It may block.
pub(crate) fn images(encoded: &[String]) -> anyhow::Result<(Vec<Image>, Vec<String>)> {
    ensure!(
        encoded.len() <= MAX_IMAGES,
        ErrorKind::Invalid.because(format!("a message is limited to {MAX_IMAGES} images"))
    );
    let (mut images, mut notes) = (Vec::new(), Vec::new());
    for (encoded, number) in encoded.iter().zip(1..) {
        let bytes =
            BASE64_STANDARD.decode(encoded).map_err(|_| ErrorKind::Invalid.because("an image is not base64"))?;
        match Image::new(&bytes).unwrap_or_else(|| Err("it is no PNG, JPEG, GIF, WebP, BMP or TIFF".to_owned())) {
            Ok(image) => images.push(image),
            Err(why) => notes.push(format!("Image {number} is left out: {why}.")),
        }
    }
    Ok((images, notes))
}
