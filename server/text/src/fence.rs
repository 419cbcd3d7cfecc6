//! Models put a Markdown fence around text that they were asked to give bare.

/// What is within the fence that `reply` starts with, or else all of it. The fence need not be closed yet.
pub fn unfenced(reply: &str) -> &str {
    let start = reply.trim_start();
    let fence = &start[..start.len() - start.trim_start_matches('`').len()];
    if fence.len() < 3 {
        return reply;
    }
    let body = start.split_once('\n').map_or("", |(_, body)| body);
    &body[..crate::lines(body)
        .filter(|line| line.content.trim_end() == fence)
        .last()
        .map_or(body.len(), |line| line.start)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outer_fence_goes() {
        assert_eq!(unfenced("\n```py\n  a\n```\nThat is all."), "  a\n");
        assert_eq!(unfenced("```md\n```sh\nls\n```\n```"), "```sh\nls\n```\n");
        assert_eq!(unfenced("```py\n  a"), "  a");
        assert_eq!(unfenced("  a `b`\n"), "  a `b`\n");
    }
}
