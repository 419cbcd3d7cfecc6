# shellcheck shell=bash
# Fetches the programs that tests and linters need into a cache outside the clone, and puts them on the path.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pairls-ci
export PATH=$PATH:$cache/tools/bin

# fetch PACKAGE...: installs from conda-forge, and fails if nothing here can.
fetch() {
    local installer verb=create
    installer=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    [[ ! -d $cache/tools/conda-meta ]] || verb=install
    "$installer" "$verb" --quiet --yes --prefix "$cache/tools" --override-channels --channel conda-forge "$@" || return 1
    # The system may have an older program of the same name.
    export PATH=$cache/tools/bin:$PATH
}
