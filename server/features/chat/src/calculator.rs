//! `calculator`: exact arithmetic, with units.

use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_CHARS: usize = 500;
const TIME_LIMIT: Duration = Duration::from_secs(2);
/// The parser recurses at each bracket and sign.
const STACK_BYTES: usize = 256 * 1024 * 1024;

pub(super) struct Calculator;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// Such as `2^64 / 3`, `sqrt(2) * pi`, `0xff to binary` or `5 GiB to MB`.
    expression: String,
}

impl Tool for Calculator {
    type Arguments = Arguments;

    const ABOUT: About = About {
        name: "calculator",
        aliases: &[],
        description: "Calculate a math expression exactly, or convert units.",
        offered: Offered::OnSearch,
    };

    fn effects(&self, _: &Arguments, _: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Vec::new())
    }

    fn subject(&self, arguments: &Arguments) -> String {
        arguments.expression.clone()
    }

    async fn run(&self, arguments: Arguments, _: &Call) -> anyhow::Result<Output> {
        calculate(arguments.expression).map(Output::from)
    }
}

struct Deadline(Instant);

impl fend_core::Interrupt for Deadline {
    fn should_interrupt(&self) -> bool {
        Instant::now() > self.0
    }
}

fn calculate(expression: String) -> anyhow::Result<String> {
    ensure!(expression.chars().count() <= MAX_CHARS, "an expression is limited to {MAX_CHARS} characters");
    // A function could call itself without end.
    ensure!(
        !expression.contains(['\\', ':', '=', 'λ']),
        "give one expression, with no variables or functions of your own"
    );
    let evaluate = move || {
        let deadline = Deadline(Instant::now() + TIME_LIMIT);
        match fend_core::evaluate_with_interrupt(&expression, &mut fend_core::Context::new(), &deadline) {
            Ok(result) => Ok(result.get_main_result().to_owned()),
            Err(_) if Instant::now() > deadline.0 => Err(anyhow!("that takes too long to calculate")),
            Err(message) => Err(anyhow!(message)),
        }
    };
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(evaluate)?
        .join()
        .map_err(|_| anyhow!("that cannot be calculated"))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_exact_and_bad_input_is_named() {
        let result = |expression: &str| calculate(expression.into()).unwrap_or_else(|error| error.to_string());
        assert_eq!(["2**64 + 1", "0.1 + 0.2", "1/0"].map(result), ["18446744073709551617", "0.3", "division by zero"]);
        assert_eq!(result(&format!("{}1{}", "(".repeat(249), ")".repeat(249))), "1");
        assert!(result("(\\x.x x)(\\x.x x)").contains("no variables"));
    }
}
