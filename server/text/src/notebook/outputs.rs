//! What a cell printed and drew.

use serde_json::Value;

use super::joined;

/// Of a long output, this many lines are kept at each end.
const END_LINES: usize = 10;
const LINE_BYTES: usize = 300;
const IMAGES: [&str; 2] = ["image/png", "image/jpeg"];

pub(super) fn images(outputs: &Value) -> impl Iterator<Item = String> {
    outputs.as_array().into_iter().flatten().filter_map(image).map(|image| joined(image).split_whitespace().collect())
}

fn image(output: &Value) -> Option<&Value> {
    IMAGES.iter().find_map(|kind| output["data"].get(kind))
}

/// Each line starts with `#>`.
pub(super) fn shown(outputs: &Value) -> String {
    let texts: Vec<_> = outputs.as_array().into_iter().flatten().map(|output| crate::as_shown(&text(output))).collect();
    let mut lines: Vec<_> = texts.iter().flat_map(|text| text.lines()).collect();
    let gap = format!("[{} lines are left out]", lines.len().saturating_sub(2 * END_LINES));
    if lines.len() > 2 * END_LINES + 1 {
        lines.splice(END_LINES..lines.len() - END_LINES, [gap.as_str()]);
    }
    // A cut within a word could leave half of a secret, which would not be masked.
    let cut = |line: &&str| match line.len() > LINE_BYTES {
        true => format!(
            "#> {}…\n",
            line[..line.floor_char_boundary(LINE_BYTES)]
                .trim_end_matches(|last: char| last.is_ascii_graphic() && last != ',')
        ),
        false => format!("#> {line}\n"),
    };
    lines.iter().map(cut).collect()
}

fn text(output: &Value) -> String {
    if let Some(traceback) = output["traceback"].as_array() {
        let steps: Vec<_> = traceback.iter().filter_map(Value::as_str).collect();
        let error = || format!("{}: {}", joined(&output["ename"]), joined(&output["evalue"]));
        return if steps.is_empty() { error() } else { steps.join("\n") };
    }
    let data = &output["data"];
    let plain = [&output["text"], &data["text/markdown"], &data["text/plain"]].into_iter().find(|text| !text.is_null());
    match (plain.map(joined), image(output)) {
        (plain, Some(_)) => format!("[an image] {}", plain.unwrap_or_default()),
        (Some(plain), None) => plain,
        (None, None) => data.as_object().into_iter().flatten().map(|(kind, _)| format!("[{kind}]")).collect(),
    }
}
