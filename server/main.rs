//! The `pairls` binary. It is optimised for speed and not for size, so it holds no code of its own.

fn main() -> std::process::ExitCode {
    pairls_cli::main()
}
