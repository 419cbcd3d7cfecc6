//! `glob` and `list`.

use std::collections::BTreeSet;

use anyhow::ensure;
use pairls_agent::{About, Call, Context, Effect, Offered, Output, Tool};
use pairls_protocol::CallKind;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{listing::Listing, scope::Scope};

const MAX_NAMES: usize = 500;

pub(super) struct Glob;

#[derive(Deserialize, JsonSchema)]
pub(super) struct GlobArguments {
    /// Such as `*.rs` or `src/**/test_*.py`.
    pattern: String,
    /// The folder to search. Default: the project.
    path: Option<String>,
    #[serde(default)]
    #[schemars(extend("unlisted" = true))]
    offset: usize,
    #[serde(default)]
    #[schemars(extend("unlisted" = true, "aliases" = ["no_ignore"]))]
    include_ignored: bool,
}

impl GlobArguments {
    fn scope(&self, context: &Context) -> anyhow::Result<Scope> {
        let mut scope = Scope::new(context, self.path.as_deref(), Some(&self.pattern))?;
        scope.has_ignored = self.include_ignored;
        Ok(scope)
    }
}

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
        Ok(arguments.scope(context)?.effects(context))
    }

    fn subject(&self, arguments: &GlobArguments) -> String {
        arguments.pattern.clone()
    }

    async fn run(&self, arguments: GlobArguments, call: &Call) -> anyhow::Result<Output> {
        let (scope, mut listing) = (arguments.scope(call)?, Listing::new(call, arguments.offset, MAX_NAMES));
        let passed = scope.visit(call, |path, _| listing.add(&call.workspace().show(path)))?;
        Ok(passed.note_on(listing.finish(call, &format!("No file matches.{}", scope.caveat(call)))?))
    }
}

pub(super) struct List;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListArguments {
    /// Default: the project.
    path: Option<String>,
    #[serde(default)]
    #[schemars(extend("unlisted" = true))]
    offset: usize,
}

impl Tool for List {
    type Arguments = ListArguments;

    const ABOUT: About = About {
        name: "list",
        aliases: &["ls", "list_directory", "list_dir"],
        description: "List a folder.",
        offered: Offered::Always,
    };

    fn effects(&self, arguments: &ListArguments, context: &Context) -> anyhow::Result<Vec<Effect>> {
        Ok(Scope::new(context, arguments.path.as_deref(), None)?.effects(context))
    }

    fn subject(&self, arguments: &ListArguments) -> String {
        arguments.path.clone().unwrap_or_else(|| ".".to_owned())
    }

    async fn run(&self, ListArguments { path, offset }: ListArguments, call: &Call) -> anyhow::Result<Output> {
        let (workspace, mut listing) = (call.workspace(), Listing::new(call, offset, MAX_NAMES));
        for start in Scope::new(call, path.as_deref(), None)?.starts() {
            ensure!(start.is_dir(), "there is no folder {}", workspace.show(&start));
            let own: BTreeSet<_> = workspace.walk(&start, Some(1)).skip(1).map(|entry| entry.into_path()).collect();
            let all = workspace.walk_all(&start, Some(1)).skip(1).map(|entry| entry.into_path());
            let ignored: Vec<_> = all.filter(|path| !own.contains(path)).collect();
            let mut entries = own.iter().map(|path| (path, "")).chain(ignored.iter().map(|path| (path, " (ignored)")));
            entries.all(|(path, note)| {
                listing.add(&format!("{}{}{note}", workspace.show(path), if path.is_dir() { "/" } else { "" }))
            });
        }
        listing.finish(call, "The folder is empty.")
    }
}
