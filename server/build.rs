//! Links an optimised Linux binary at a fixed address.
//!
//! Each command runs under a second pairls process. Relocating one takes longer than all else that pairls adds to a step.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-env-changed=PAIRLS_PIE");
    let has = |name, part| var(name).is_ok_and(|value| value.contains(part));
    // A static binary has a flag of rustc's own for this, and would not link with both.
    let is_suited = has("TARGET", "linux-gnu") && !has("CARGO_CFG_TARGET_FEATURE", "crt-static");
    if is_suited && has("PROFILE", "release") && var("PAIRLS_PIE").is_err() {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
