//! Folders that tools fill and can fill again: installed packages, caches and build output.

use std::path::Path;

const NAMES: &str = ".git .hg .jj .svn node_modules bower_components __pycache__ site-packages .tox .nox .gradle .next \
                     .nuxt .svelte-kit .turbo .parcel-cache .terraform .dart_tool .zig-cache .stack-work";
/// Tools leave one of these in such a folder.
const MARKS: [&str; 4] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta"];

pub fn is_bulk(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    NAMES.split(' ').any(|known| name == known)
        || (name == "target" && ["Cargo.toml", "pom.xml"].iter().any(|file| folder.with_file_name(file).exists()))
        || MARKS.iter().any(|mark| folder.join(mark).exists())
}
