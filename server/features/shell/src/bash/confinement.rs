//! The eighth layer: where a command may write, and what to say when it tried elsewhere.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use pairls_agent::{Call, Consent, Context, Effect, Output, ShellCommand};
use pairls_config::{Setting, Untrusted};
use pairls_os::{files, process::Sandbox};
use pairls_protocol::Level;
use pairls_workspace::{Repository, resolve};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ShellState;

const SCRATCH: &str = "/tmp /var/tmp /dev/shm /dev/null /dev/zero /dev/full /dev/tty /dev/ptmx /dev/pts /dev/random \
                       /dev/urandom /dev/dri /dev/kfd /dev/nvidiactl /dev/nvidia-uvm /dev/nvidia0 /private/var/folders";
/// Variables that name a place for builds, packages or caches.
const NAMED: &str = "\
    TMPDIR XDG_CACHE_HOME CARGO_TARGET_DIR VIRTUAL_ENV CONDA_PREFIX UV_CACHE_DIR PIP_CACHE_DIR GOCACHE GOMODCACHE \
    npm_config_cache NPM_CONFIG_CACHE CCACHE_DIR SCCACHE_DIR";
/// What a package shares with the others of its repository, in a folder above it.
const SHARED: &str = "target Cargo.lock node_modules package-lock.json .venv";
/// How programs report a refusal by the system.
const REFUSALS: &[&str] =
    &["permission denied", "operation not permitted", "eacces", "cross-device link", "unable to create temporary"];

/// A toolchain's own folder. Only the parts named are writable, since the rest can hold programs and settings.
struct Cache {
    variable: &'static str,
    usual: &'static str,
    parts: &'static str,
    /// Programs in the command, or files in the project, for which missing parts are made beforehand.
    signs: &'static str,
}

const CACHES: &[Cache] = &[
    Cache { variable: "", usual: ".cache", parts: "./", signs: "pip uv go yarn pyproject.toml go.mod" },
    Cache { variable: "", usual: "Library/Caches", parts: "./", signs: "" },
    Cache {
        variable: "CARGO_HOME",
        usual: ".cargo",
        parts: "registry/ git/ .package-cache .package-cache-mutate .global-cache",
        signs: "cargo Cargo.toml",
    },
    Cache { variable: "", usual: ".npm", parts: "./", signs: "npm npx package.json" },
    Cache { variable: "", usual: ".local/share", parts: "pnpm/store/", signs: "pnpm pnpm-lock.yaml" },
    Cache { variable: "", usual: ".yarn", parts: "berry/", signs: "yarn yarn.lock" },
    Cache { variable: "", usual: ".bun", parts: "install/cache/", signs: "bun bun.lock" },
    Cache { variable: "GOPATH", usual: "go", parts: "pkg/", signs: "go go.mod" },
    Cache { variable: "", usual: ".m2", parts: "repository/ wrapper/", signs: "mvn pom.xml" },
    Cache {
        variable: "GRADLE_USER_HOME",
        usual: ".gradle",
        parts: "caches/ daemon/ native/ wrapper/ .tmp/",
        signs: "gradle gradlew",
    },
    Cache { variable: "", usual: ".nuget", parts: "packages/", signs: "dotnet" },
    Cache { variable: "", usual: ".ccache", parts: "./", signs: "" },
];

/// Whether commands can write only in the project, temporary folders, toolchains' caches and `dirs.allow_write`.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct UsesSandbox(bool);

impl Default for UsesSandbox {
    fn default() -> Self {
        Self(true)
    }
}

impl Setting for UsesSandbox {
    const KEY: &str = "sandbox";
    const UNTRUSTED: Untrusted = Untrusted::Nothing;
}

pub(super) struct Confinement {
    sandbox: Option<Sandbox>,
    changes_user: bool,
    only_reads: bool,
}

pub(super) struct Blocked {
    /// For the model and the user alike.
    pub(super) explanation: String,
    /// Whether it would have worked outside the sandbox.
    pub(super) is_certain: bool,
}

impl Confinement {
    pub(super) async fn of(call: &Call, command: &str, state: &ShellState) -> anyhow::Result<Self> {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        let changes_user = changes_user(&call.effects);
        let is_excused = match call.consent {
            _ if call.effects.iter().any(|effect| matches!(effect, Effect::Unsandboxed(_))) => true,
            Consent::Manual => true,
            Consent::Answered => changes_user,
            // A rule for sudo does not free the other commands of its line.
            Consent::Ruled => changes_user && commands(&call.effects).all(|part| part.changes_user || part.only_reads),
            Consent::Waived => false,
        };
        let is_wanted = call.config().get::<UsesSandbox>().0 && !is_excused;
        if is_wanted && !Sandbox::is_available() && !HAS_WARNED.swap(true, Ordering::Relaxed) {
            let warning = "this system has no sandbox (Linux needs Landlock, from 5.19 on), so a command can write \
                           wherever you can; `\"sandbox\": false` silences this";
            call.session().notify(Level::Warning, warning).await?;
        }
        let sandbox =
            (is_wanted && Sandbox::is_available()).then(|| Sandbox { writable: writable(call, command, state) });
        Ok(Self { sandbox, changes_user, only_reads: !call.effects.iter().any(Effect::runs_a_writer) })
    }

    pub(super) fn sandbox(&self) -> Option<Sandbox> {
        self.sandbox.clone()
    }

    /// Whether the output tells of something that the sandbox stopped. The system itself does not say.
    pub(super) fn blocked(&self, output: &Output, state: &ShellState) -> Option<Blocked> {
        // What a reading command prints is most likely a file's text.
        let sandbox = self.sandbox.as_ref().filter(|_| output.is_error || !self.only_reads)?;
        if self.changes_user && (output.is_error || output.text.contains("no new privileges")) {
            let explanation = "no program can change its user in the sandbox".to_owned();
            return Some(Blocked { explanation, is_certain: true });
        }
        let lines: Vec<_> = output.text.lines().collect();
        let is_refusal = |at: &usize| REFUSALS.iter().any(|refusal| lines[*at].to_lowercase().contains(refusal));
        let refusals: Vec<_> = (0..lines.len()).filter(is_refusal).collect();
        // Some programs name the file a few lines before the cause.
        let nearby = refusals.iter().flat_map(|&at| lines[at.saturating_sub(3)..=at].iter().rev());
        let words =
            nearby.flat_map(|line| line.split(|char: char| char.is_whitespace() || "'\"`‘’:,()".contains(char)));
        let mut paths = words.filter(|word| word.contains('/')).map(|word| resolve(&state.directory.join(word)));
        let limit = "commands can write only in the project, temporary folders, caches and `dirs.allow_write`";
        match paths.find(|path| !sandbox.allows(path) && could_write(path)) {
            Some(path) => Some(Blocked {
                explanation: format!("the sandbox blocked a write to {}: {limit}", path.display()),
                is_certain: true,
            }),
            None => (!refusals.is_empty()).then(|| Blocked {
                explanation: format!(
                    "if a write was refused, that may be the sandbox: {limit}. \
                     bash with `\"outside_sandbox\": true` asks the user to lift it"
                ),
                is_certain: false,
            }),
        }
    }
}

fn commands(effects: &[Effect]) -> impl Iterator<Item = &ShellCommand> {
    effects.iter().filter_map(|effect| if let Effect::Run(command) = effect { Some(command) } else { None })
}

pub(super) fn changes_user(effects: &[Effect]) -> bool {
    commands(effects).any(|command| command.changes_user)
}

/// What running a line outside the sandbox amounts to.
pub(super) fn leaving(effects: &[Effect]) -> Vec<Effect> {
    let has_writer = effects.iter().any(Effect::runs_a_writer);
    let leaving = commands(effects).filter(|command| !command.only_reads || !has_writer);
    leaving.map(|command| Effect::Unsandboxed(command.source.clone())).collect()
}

/// Whether pairls itself could. A program that complains is often named too, and is not what it wanted to write.
fn could_write(path: &Path) -> bool {
    let existing = path.ancestors().find(|path| path.exists());
    !files::is_program(path)
        && existing.is_some_and(|existing| existing.parent().is_some() && files::is_writable(existing))
}

/// For a program that builds the project unasked, as a language server does.
pub fn sandbox_for_building(context: &Context) -> Option<Sandbox> {
    let is_used = context.config().get::<UsesSandbox>().0 && Sandbox::is_available();
    is_used.then(|| Sandbox { writable: for_writer(context, "", context.workspace().root(), false) })
}

fn writable(call: &Call, command: &str, state: &ShellState) -> Vec<PathBuf> {
    if call.effects.iter().any(Effect::runs_a_writer) {
        let runs_git = commands(&call.effects).any(|command| !command.only_reads && command.text.starts_with("git "));
        return for_writer(call, command, &state.directory, runs_git);
    }
    // If it was misjudged, it still changes nothing.
    let places = SCRATCH.split_whitespace().chain(call.project().environment().get("TMPDIR"));
    places.map(|place| resolve(Path::new(place))).collect()
}

fn for_writer(context: &Context, command: &str, directory: &Path, runs_git: bool) -> Vec<PathBuf> {
    // Not the shell's own variables, or an `export` would move the walls.
    let environment = context.project().environment();
    let mut places: Vec<_> = SCRATCH.split_whitespace().map(PathBuf::from).collect();
    let (roots, home) = (context.workspace().roots(), Path::new(environment.get("HOME").unwrap_or("/nonexistent")));
    let is_sign = |sign: &str| command.split_whitespace().any(|word| word == sign) || directory.join(sign).is_file();
    for cache in CACHES {
        let folder = environment.get(cache.variable).map_or_else(|| home.join(cache.usual), PathBuf::from);
        let is_used = cache.signs.split_whitespace().any(is_sign);
        places.extend(cache.parts.split(' ').map(|part| prepared(&folder, part, is_used)));
    }
    places.extend(NAMED.split_whitespace().filter_map(|name| environment.get(name)).map(PathBuf::from));
    environment
        .get("CARGO_TARGET_DIR")
        .filter(|_| is_sign("cargo"))
        .map(|target| fs::create_dir_all(directory.join(target)));
    places.extend(roots.iter().flat_map(|root| of_repository(root, runs_git, home)));
    places.extend(roots.into_iter().chain(context.policy().extra_folders().iter().map(|folder| made(folder))));
    places.iter().filter(|place| place.exists()).map(|place| resolve(place)).collect()
}

/// A part that ends in a slash is a folder.
fn prepared(folder: &Path, part: &str, should_make: bool) -> PathBuf {
    let path = folder.join(part).components().collect::<PathBuf>();
    match should_make && !path.exists() {
        true if part.ends_with('/') => return made(&path),
        true => drop(fs::File::create_new(&path)),
        false => {}
    }
    path
}

fn made(folder: &Path) -> PathBuf {
    if let Err(error) = fs::create_dir_all(folder) {
        tracing::debug!("a folder for commands was not made: {error:#}");
    }
    folder.to_owned()
}

/// Git's data, which is elsewhere for a subfolder, a linked worktree or a submodule, and what packages share.
fn of_repository(root: &Path, runs_git: bool, home: &Path) -> Vec<PathBuf> {
    let Some(Repository { top, own, shared }) = Repository::around(root) else { return Vec::new() };
    // A command can rewrite the pointers, so they count only if they lead to a repository.
    let data = [own, shared].into_iter().filter(|folder| folder.join("HEAD").is_file());
    let above = root.ancestors().skip(1).take_while(|folder| folder.starts_with(&top));
    let shared =
        above.flat_map(|folder| SHARED.split(' ').map(|name| folder.join(name))).filter(|path| !path.is_symlink());
    // git would go on past the files that it cannot change, and leave a checkout half done.
    let work_tree = (runs_git && !resolve(home).starts_with(&top)).then(|| top.clone());
    data.chain(shared).chain(work_tree).collect()
}
