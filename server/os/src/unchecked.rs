//! The system calls for which no library has a safe wrapper. This is all the `unsafe` code in pairls.

#![expect(unsafe_code, reason = "these calls take raw pointers, or have conditions that types cannot state")]

#[cfg(target_os = "linux")]
mod linux;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub(crate) use linux::*;
#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;
