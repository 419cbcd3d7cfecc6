//! The page of `pairls serve`, in real Chromium.

use crate::support::*;

stories!("web", "web/play.mjs", ["node"], [connection, copies, desktop, drafts, job, phone, stored]);
