//! Whether a refusal means that the window is full. Providers share no code for that, and no wording.

use crate::pattern::pattern;

/// `reason` is the provider's words, and `body` all that it sent.
///
/// A wrong yes costs part of the history, so a hint counts only where the status puts the fault in the request.
pub(super) fn is_overflow(reason: &str, body: &str, blames_the_request: bool) -> bool {
    let has_code =
        pattern!(r#"(?i)context_?(length|window)_?exceeded|exceed_context_size|request_too_large|"n_prompt_tokens""#);
    let is_hinted = || !is_about_something_else(reason) && (hints_at_it(reason) || has_figures(reason));
    has_code.is_match(body) || states_it(reason) || (blames_the_request && is_hinted())
}

fn states_it(reason: &str) -> bool {
    let statement = pattern!(
        r"(?i)(exceed|than|over|beyond|fit)[^.]{0,40}context.(length|window|size|limit)|maximum context length|",
        r"context.(length|window|size)[^.]{0,20}(exceed|overflow|is full)|(prompt|input) (is )?too long|",
        // The server has taken the prompt out of the window, and found nothing left for the reply.
        r"max_tokens must be at least 1, got -"
    );
    statement.is_match(reason)
        && !pattern!(r"(?i)^\W*max_\w*tokens\W+(must|should) be (less|<|at most)").is_match(reason)
}

fn hints_at_it(reason: &str) -> bool {
    let subject = pattern!(
        r"(?i)context|ctx|prompt|input|conversation|message|history|token|sequence|window|max_(model|seq)_len|",
        r"request (is |body |entity )?too|上下文|输入|长度"
    );
    let excess = pattern!(
        r"(?i)exceed|overflow|too[ _](long|large|big|many|much)|(longer|larger|bigger) than|maximum (\w+ ){0,2}(length|size)|",
        r"(over|above|beyond|past) the|(not|n't) fit|is full|out of (room|space)|reduce|shorten|range of input length|",
        r"limit (reached|hit)|reached.{0,40}limit|(more than|less than|at most|<=?) ?[\d,k]+ (\w+ )?tokens|超|过长"
    );
    subject.is_match(reason) && excess.is_match(reason)
}

/// Two numbers, of which the smaller could be a window and the larger a count of tokens.
fn has_figures(reason: &str) -> bool {
    let is_window = |size: u64| size >= 2048 && [size % 1000, size % 1024, (size + 1) % 1024].contains(&0);
    let figures = figures(reason);
    figures
        .iter()
        .any(|&window| is_window(window) && figures.iter().any(|count| (window + 1..window * 100).contains(count)))
}

/// The numbers that stand alone, and are no part of a name, an address or a time.
pub(crate) fn figures(text: &str) -> Vec<u64> {
    let words = pattern!(r"[\w.:/-]*\d(,\d{3}|[\w.:/-])*( ?(ms|bytes)\b)?").find_iter(text);
    let parts = words.flat_map(|word| word.as_str().trim_end_matches(['.', ':']).split('/'));
    let number = |digits: &str| digits.replace(',', "").parse::<u32>().ok().map(u64::from);
    parts
        .filter_map(|part| part.strip_suffix(['k', 'K']).map_or(number(part), |count| Some(number(count)? * 1000)))
        .collect()
}

fn is_about_something_else(reason: &str) -> bool {
    let other_limit = pattern!(
        r"(?i)rate.?limit|per.(minute|hour|day)|\b[tr]pm\b|quota|throttl|deadline|timed? ?out|image|credit|balance|concurren|",
        r"\.(id|call_id|name)'|tool.call.id|(many|of) tools|'tools'|budget_tokens|retries"
    );
    let of_output = pattern!(r"(?i)max(imum)?[ _]?(new|output|completion)?[ _]?tokens|(output|completion) tokens");
    let of_input = pattern!(r"(?i)context|ctx|prompt|input|messages|conversation|window");
    let is_of_one_field = pattern!(r"(?i)^\W*max_\w*tokens\W+(must|should) be").is_match(reason);
    other_limit.is_match(reason) || is_of_one_field || (of_output.is_match(reason) && !of_input.is_match(reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_window_is_known_by_its_words_or_its_figures() {
        for reason in [
            "prompt is too long: 213462 tokens > 200000 maximum",
            "The number of tokens to keep from the initial prompt is greater than the context length",
            "The input (9 tokens) is longer than the model's context length (8 tokens).",
            "ContextWindowExceededError: context window exceeded",
            "Input length 9 exceeds the maximum allowed input length of 8 tokens.",
            "Your request exceeded model token limit: 262144",
            "invalid params, context window exceeds limit",
            "Range of input length should be [1, 129024]",
            "Please reduce the length of the messages or completion.",
            "This model's maximum prompt length is 8",
            "The conversation does not fit",
            "input length and `max_tokens` exceed context limit",
            "输入内容过长",
            "Anfrage abgelehnt: 40,123 > 32,768.",
            "E17 (need=140000, have=131072)",
            "40123/32768",
            "context window exceeded. LiteLLM Retried: 1 times, LiteLLM Max Retries: 2",
            "This model's maximum context length is 8192 tokens, and you sent 9500 (including image and text tokens)",
            "Input should have at most 32768 tokens",
            "Prompt has 41k tokens, model limit is 32k",
            "max_tokens must be at least 1, got -1532.",
        ] {
            assert!(is_overflow(reason, "", true), "{reason}");
        }
        assert!(is_overflow("", r#"{"error": {"code": "context_length_exceeded"}}"#, false));
    }

    #[test]
    fn other_limits_are_not_taken_for_it() {
        for reason in [
            "max_tokens is too large: 32768. This model supports at most 4096 completion tokens",
            "Rate limit exceeded on tokens per minute: Limit 30000, Requested 40000",
            "context deadline exceeded",
            "messages.0.content.1: image dimensions exceed 8000 pixels",
            "Invalid 'messages[3].tool_calls[0].id': string too long. Expected a string with maximum length 40",
            "Input should be greater than 0 (`body.n`)",
            "no answer from 10.0.0.1:8000 in 30000 ms",
            "the model gpt-4096-20250 is unknown",
            "Invalid token",
            "temperature: Input must be less than 2",
            "`max_tokens` must be less than or equal to `8192`, which is less than the `context_window` for this model",
            "messages must have alternating roles; found more than one user message in a row",
        ] {
            assert!(!is_overflow(reason, reason, true), "{reason}");
        }
    }
}
