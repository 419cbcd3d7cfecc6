//! The `pairls` binary: wiring only.

mod cli;

use std::{path::PathBuf, process::ExitCode};

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let (program, first) = (PathBuf::from(arguments.next().unwrap_or_default()), arguments.next().unwrap_or_default());
    // This is on the path of every shell command, so it comes before anything is set up.
    if first == pairls_os::process::SUPERVISE {
        return pairls_os::process::supervise(arguments);
    }
    if first == pairls_files::documents::READER {
        return pairls_files::documents::serve_reader(arguments.next().unwrap_or_default().as_ref());
    }
    if program.ends_with(pairls_shell::ASKPASS) {
        return pairls_shell::ask_password(&program, &first.to_string_lossy());
    }
    cli::main()
}
