//! The `pairls` binary: wiring only.

mod cli;

use std::{path::PathBuf, process::ExitCode};

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let (program, first) = (PathBuf::from(arguments.next().unwrap_or_default()), arguments.next().unwrap_or_default());
    // These must have one thread and start at once, so they come before anything is set up.
    if first == pairls_sandbox::KEEP {
        return pairls_sandbox::keep::<pairls_changes::Recorder>(&arguments.next().unwrap_or_default());
    }
    if first == pairls_os::process::SUPERVISE {
        return pairls_os::process::supervise(arguments);
    }
    if first == pairls_files::documents::READER {
        return pairls_files::documents::serve_reader(arguments.next().unwrap_or_default().as_ref());
    }
    if program.ends_with(pairls_shell::ASKPASS) {
        return pairls_shell::ask_password(&program, &first.to_string_lossy());
    }
    pairls_os::process::raise_file_limit();
    cli::main()
}
