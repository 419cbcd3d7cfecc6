//! What goes to the model along with a user's message.

use std::fmt::Write;

use anyhow::ensure;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use pairls_llm::Image;
use pairls_protocol::{ErrorKind, code_block, request::Selection};

use crate::{engine::Context, log::clipped};

const MAX_IMAGES: usize = 8;

const MAX_PROBLEMS: usize = 30;
const PROBLEM_BYTES: usize = 2_000;

impl Context {
    /// The selection, and whatever features find that the message refers to. It may block.
    pub(crate) fn attachments(&self, message: &str, selection: Option<&Selection>) -> Option<String> {
        let found = self.project().features.iter().flat_map(|feature| &feature.attachers);
        let all =
            found.flat_map(|attach| attach(self, message)).chain(selection.map(|selection| self.quote(selection)));
        all.reduce(|all, next| all + "\n\n" + &next)
    }

    /// Tells the model where the user is, with the selected text if it may be read.
    fn quote(&self, selection: &Selection) -> String {
        let (first, last) = (
            selection.first_line.min(selection.last_line).max(1),
            selection.first_line.max(selection.last_line).max(1),
        );
        let path = self.workspace().resolve(&selection.path);
        let mut quote = format!("The user is at lines {first}-{last} of {}", self.workspace().show(&path));
        if self.may_read(&selection.path)
            && let Ok(Some(text)) = self.workspace().text(&path)
        {
            let lines: Vec<_> = pairls_text::lines(&text).take(last).skip(first - 1).map(|line| line.content).collect();
            let _ = write!(quote, ":\n{}", self.quoted(&lines.join("\n")));
            for problem in selection.problems.iter().take(MAX_PROBLEMS) {
                let problem = clipped(problem, PROBLEM_BYTES);
                let _ = write!(quote, "\nTheir editor reports there: {problem}");
            }
        }
        if selection.rewrite {
            quote.push_str("\nThey want just these lines rewritten, in the file, as follows.");
        }
        quote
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
