# shellcheck shell=bash
# Fetches the programs that tests and linters need into a cache outside the clone, and puts them on the path.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pairls-ci
# code-server has a folder to itself, since it brings its own Node.js.
export PATH=$PATH:$cache/tools/bin:$cache/code-server/bin

# fetch PACKAGE [FOLDER [FLAG...]]: installs from conda-forge, and fails if nothing here can.
fetch() {
    local installer verb=create prefix=$cache/${2:-tools}
    installer=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    [[ ! -d $prefix/conda-meta ]] || verb=install
    "$installer" "$verb" --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$1" "${@:3}" ||
        return 1
    # The system may have an older program of the same name.
    [[ -n ${2:-} ]] || export PATH=$prefix/bin:$PATH
}

# have PROGRAM [PACKAGE [FOLDER]]: makes sure that it is on the path.
have() {
    command -v "$1" >/dev/null || fetch "${2:-$1}" "${3:-}"
}

have_neovim() {
    is_recent() { nvim --clean --headless -c 'execute has("nvim-0.11") ? "quit" : "cquit"' >/dev/null 2>&1; }
    is_recent || { fetch 'nvim>=0.11' && is_recent; }
}

# conda-forge has no Chromium, so it is installed only where we are root on a system with apt.
have_chromium() {
    command -v chromium >/dev/null && return
    [[ $EUID == 0 ]] && apt-get update -qq && apt-get install --yes -qq chromium >/dev/null
}

# Nor has it LibreOffice.
have_libreoffice() {
    command -v soffice >/dev/null && return
    [[ $EUID == 0 ]] && apt-get update -qq &&
        apt-get install --yes -qq --no-install-recommends libreoffice-{writer,calc,impress,draw} >/dev/null
}

# have_python_package NAME VERSION: in an environment of our own, which PAIRLS_PYTHON then names.
have_python_package() {
    export PAIRLS_PYTHON=$cache/python/bin/python
    [[ -x $cache/python/bin/pip ]] || python3 -m venv "$cache/python" || return 1
    "$PAIRLS_PYTHON" -m pip install --quiet --disable-pip-version-check "$1==$2"
}

# have_node_modules FOLDER: its packages, as its lock file has them.
have_node_modules() {
    have npm 'nodejs>=20' || return 1
    [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
        npm --prefix "$1" ci --ignore-scripts --no-audit --no-fund --loglevel error
}

# The MCP project's reference servers and conformance suite, which needs Node.js 22.
have_mcp_packages() {
    is_recent() { "$1" -e 'process.exit(+(parseInt(process.versions.node) < 22))' 2>/dev/null; }
    for PAIRLS_NODE in "$(command -v node)" "$cache/code-server/bin/node" "$cache/node/bin/node"; do
        ! is_recent "$PAIRLS_NODE" || break
    done
    export PAIRLS_NODE
    is_recent "$PAIRLS_NODE" || fetch 'nodejs=22' node || return 1
    have_node_modules tests/mcp
}

# Prism, and the part of GitHub's description of its API that Prism is to serve.
have_github_mock() {
    export PAIRLS_GITHUB_API=$cache/github-24.0.0.json
    have_node_modules tests/forges || return 1
    [[ ! $PAIRLS_GITHUB_API -nt tests/oracles/cut_github.py ]] || return 0
    npm pack --silent --pack-destination "$cache" @octokit/openapi@24.0.0 >/dev/null &&
        tar -xzOf "$cache/octokit-openapi-24.0.0.tgz" package/generated/api.github.com.json |
        python3 tests/oracles/cut_github.py >"$cache/part" && mv "$cache/part" "$PAIRLS_GITHUB_API"
}

# fetch_model REPOSITORY REVISION FILE...: from Hugging Face, into a folder of the model's name.
fetch_model() {
    local file folder=$cache/models/${1#*/}
    mkdir -p "$folder"
    for file in "${@:3}"; do
        [[ -f $folder/$file ]] && continue
        curl -fsSL --retry 3 -o "$folder/part" "${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/$2/$file" || return 1
        mv "$folder/part" "$folder/$file"
    done
}

have_embedding_model() {
    export PAIRLS_EMBEDDING_MODEL=$cache/models/all-MiniLM-L6-v2
    fetch_model sentence-transformers/all-MiniLM-L6-v2 1110a243fdf4706b3f48f1d95db1a4f5529b4d41 \
        {config,tokenizer}.json model.safetensors
}

# A small model, and the two servers that run it. In one folder, Ollama would load llama.cpp's libraries and crash.
have_real_models() {
    export PAIRLS_OLLAMA=$cache/ollama/bin/ollama PAIRLS_LLAMA_SERVER=$cache/llama/bin/llama-server
    export PAIRLS_TINY_MODEL=$cache/models/SmolLM2-135M-Instruct PAIRLS_OLLAMA_MODELS=$cache/models/ollama
    [[ -x $PAIRLS_OLLAMA ]] || fetch 'ollama=0.24.*=cpu*' ollama || return 1
    [[ -x $PAIRLS_LLAMA_SERVER ]] || fetch 'llama.cpp=9222=cpu*' llama || return 1
    fetch_model HuggingFaceTB/SmolLM2-135M-Instruct 12fd25f77366fa6b3b4b768ec3050bf629380bac \
        {config,generation_config,tokenizer,tokenizer_config,special_tokens_map}.json model.safetensors || return 1
    [[ -d $PAIRLS_OLLAMA_MODELS/manifests && -n $(find "$PAIRLS_OLLAMA_MODELS/manifests" -type f) ]] || import_into_ollama
}

import_into_ollama() (
    local port
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    export HOME=$cache/models OLLAMA_HOST=127.0.0.1:$port OLLAMA_MODELS=$PAIRLS_OLLAMA_MODELS OLLAMA_NO_CLOUD=1
    "$PAIRLS_OLLAMA" serve >/dev/null 2>&1 &
    trap 'kill $!' EXIT
    curl -fs --noproxy '*' --retry 30 --retry-connrefused --retry-delay 1 -o /dev/null "http://$OLLAMA_HOST/api/version" &&
        echo "FROM $PAIRLS_TINY_MODEL" >"$HOME/Modelfile" &&
        "$PAIRLS_OLLAMA" create tiny -f "$HOME/Modelfile" >/dev/null 2>&1
)

# cargo_for TARGET COMMAND [ARGUMENT...]: for another system. Where rustup cannot add it, its standard library is built.
cargo_for() {
    local sources
    if rustup target add "$1" >/dev/null 2>&1; then
        cargo "$2" --target "$1" "${@:3}"
        return
    fi
    sources=$(rustc --print sysroot)/lib/rustlib/src/rust/library
    if [[ ! -d $sources ]]; then
        sources=$cache/rust-src/lib/rustlib/src/rust/library
        [[ -d $sources ]] || fetch "rust-src=$(rustc --version | cut -d ' ' -f 2)" rust-src --no-deps || return 1
    fi
    RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$sources cargo "$2" -Zbuild-std=std,panic_unwind --target "$1" "${@:3}"
}
