//! The `pairls` binary: wiring only.

mod cli;

use std::process::ExitCode;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    // This is on the path of every shell command, so it comes before anything is set up.
    if arguments.next().is_some_and(|first| first == pairls_process::SUPERVISE) {
        return pairls_process::supervise(arguments);
    }
    cli::main()
}
