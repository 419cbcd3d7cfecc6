//! Where a command may write.

use pairls_os::paths::canonical;
use std::{
    fs,
    path::{Path, PathBuf},
};

use pairls_agent::Context;
use pairls_workspace::{Repository, resolve};

const SCRATCH: &str = "/tmp /var/tmp /dev/shm /dev/null /dev/zero /dev/full /dev/tty /dev/ptmx /dev/pts /dev/random \
                       /dev/urandom /dev/dri /dev/kfd /dev/nvidiactl /dev/nvidia-uvm /dev/nvidia0 /private/var/folders";
/// Variables that name a place for builds, packages or caches.
const NAMED: &str = "\
    TMPDIR XDG_CACHE_HOME CARGO_TARGET_DIR VIRTUAL_ENV CONDA_PREFIX UV_CACHE_DIR PIP_CACHE_DIR GOCACHE GOMODCACHE \
    npm_config_cache NPM_CONFIG_CACHE CCACHE_DIR SCCACHE_DIR";
/// What a package shares with the others of its repository, in a folder above it.
const SHARED: &str = "target Cargo.lock node_modules package-lock.json .venv";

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
    Cache { variable: "", usual: "Library/pnpm", parts: "store/", signs: "" },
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

/// If it was misjudged, it still changes nothing.
pub(super) fn for_reader(context: &Context) -> Vec<PathBuf> {
    let places = SCRATCH.split_whitespace().chain(context.project().environment().get("TMPDIR"));
    places.filter_map(|place| existing(Path::new(place))).collect()
}

pub(super) fn for_writer(context: &Context, command: &str, directory: &Path, runs_git: bool) -> Vec<PathBuf> {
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
    places.iter().filter_map(|place| existing(place)).collect()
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

/// Resolved. Most places that are listed do not exist, and one call tells that sooner than one for each folder.
pub(super) fn existing(path: &Path) -> Option<PathBuf> {
    path.exists().then(|| canonical(path).ok()).flatten()
}

pub(super) fn made(folder: &Path) -> PathBuf {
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
