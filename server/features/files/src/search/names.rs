//! `glob` and `list`.

use anyhow::ensure;
use async_trait::async_trait;
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_protocol::CallKind;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Listing, file_filter, files, reading, starts};

const MAX_NAMES: usize = 500;

pub(super) struct Glob;

#[derive(Deserialize, JsonSchema)]
pub(super) struct GlobArguments {
    /// Such as `*.rs` or `src/**/test_*.py`.
    pattern: String,
    /// The folder to search. Default: the project.
    path: Option<String>,
}

#[async_trait]
impl Tool for Glob {
    type Arguments = GlobArguments;

    const KIND: Option<CallKind> = Some(CallKind::Search);
    const ABOUT: About = About {
        name: "glob",
        aliases: &[],
        description: "Find files by name. Ignored files are left out.",
        offered: Offered::UnlessSmall,
    };

    fn effects(&self, arguments: &GlobArguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(reading(context, arguments.path.as_deref()))
    }

    fn subject(&self, arguments: &GlobArguments) -> String {
        arguments.pattern.clone()
    }

    async fn run(&self, arguments: GlobArguments, call: &Call) -> anyhow::Result<Output> {
        let (filter, mut listing) = (file_filter(&arguments.pattern)?, Listing::new(call, MAX_NAMES));
        for start in starts(call, arguments.path.as_deref()) {
            let mut found = files(call, &start, Some(&filter))?.filter(|path| call.may_read_within(path));
            found.all(|path| listing.add(&call.workspace().show(&path)));
        }
        listing.finish(call, "No file matches.")
    }
}

pub(super) struct List;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListArguments {
    /// Default: the project.
    path: Option<String>,
}

#[async_trait]
impl Tool for List {
    type Arguments = ListArguments;

    const ABOUT: About = About {
        name: "list",
        aliases: &["ls", "list_directory"],
        description: "List a folder. Ignored files are left out.",
        offered: Offered::Always,
    };

    fn effects(&self, arguments: &ListArguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(reading(context, arguments.path.as_deref()))
    }

    fn subject(&self, arguments: &ListArguments) -> String {
        arguments.path.clone().unwrap_or_else(|| ".".to_owned())
    }

    async fn run(&self, arguments: ListArguments, call: &Call) -> anyhow::Result<Output> {
        let (workspace, mut listing) = (call.workspace(), Listing::new(call, MAX_NAMES));
        for start in starts(call, arguments.path.as_deref()) {
            ensure!(start.is_dir(), "there is no folder {}", workspace.show(&start));
            let mut entries = workspace.walk(&start, Some(1)).filter(|entry| entry.depth() == 1);
            entries.all(|entry| {
                listing.add(&(workspace.show(entry.path()) + if entry.path().is_dir() { "/" } else { "" }))
            });
        }
        listing.finish(call, "The folder is empty.")
    }
}
