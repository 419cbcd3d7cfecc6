//! A long text, a part at a time.

use anyhow::ensure;

use crate::engine::Context;

/// Smaller than a result may be, since most of a page or a document is not what was wanted.
const PAGE_BYTES: usize = 24_000;

/// What fits from `offset` on, cut at the end of a line where there is one, and how to get the rest.
pub fn page(context: &Context, text: &str, offset: usize) -> anyhow::Result<String> {
    ensure!(offset == 0 || offset < text.len(), "there are only {} bytes", text.len());
    let start = text.floor_char_boundary(offset);
    let room = &text[start..text.floor_char_boundary(start + PAGE_BYTES.min(context.output_budget()))];
    if start + room.len() == text.len() {
        return Ok(room.to_owned());
    }
    let part = &room[..room.rfind('\n').filter(|end| *end > room.len() / 2).map_or(room.len(), |end| end + 1)];
    Ok(format!(
        "{}\n[{} bytes in all; continue with offset={}]",
        context.secrets().before_cut(part).trim_end(),
        text.len(),
        start + part.len()
    ))
}
