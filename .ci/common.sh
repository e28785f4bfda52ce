# Sourced by each script here: stops at the first error, enters the checkout, and gives a $scratch folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH
unset PYTHONDONTWRITEBYTECODE # uv compiles nothing, so each process would compile all that it imports.
export UV_HTTP_TIMEOUT=${UV_HTTP_TIMEOUT:-180}

# The sdist and the wheel. .ci/run names one such folder for all its steps, so that they build once.
built=${DRAFTPICK_BUILT:-$scratch/built}

# need PROGRAM PACKAGE...: installs the Debian packages unless the program is there.
need() {
    command -v "$1" >/dev/null && return
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "${@:2}"
}

# Makes $scratch/source, a copy without build products, so that builds with other flags share nothing.
copy_source() {
    mkdir "$scratch/source"
    git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$scratch/source"
}

# Makes $built/sdist, unless it is there. Building from it shows that the sdist lacks nothing.
unpack_sdist() {
    [ ! -d "$built/sdist" ] || return 0
    copy_source
    uv build --quiet --sdist --out-dir "$built" "$scratch/source"
    mkdir "$built/sdist"
    tar -x -f "$built"/*.tar.gz --strip-components 1 -C "$built/sdist"
}

# Makes the wheel in $built/wheel, unless it is there, with warnings as errors.
build_wheel() {
    [ ! -d "$built/wheel" ] || return 0
    unpack_sdist
    DRAFTPICK_WERROR=1 uv build --wheel --out-dir "$scratch/dist" "$built/sdist" >"$scratch/log" 2>&1 ||
        { tail -n 100 "$scratch/log"; exit 1; }
    auditwheel repair --wheel-dir "$built/wheel" "$scratch"/dist/*.whl
}

# use ENVIRONMENT: picks, records and replays outside the checkout, with nothing else on the path.
use() (
    cd "$(mktemp -d -p "$scratch")"
    PATH=$1/bin
    agent=$(draftpick select "Add tests for the parser" --agents coder,tester)
    draftpick record --agent "$agent" --success
    draftpick stats --json >stats.json
    python -c 'import json; [row] = json.load(open("stats.json")); assert row["successes"] == 1, row'
    draftpick replay --tasks 500 --runs 2
)

# Enters a new virtual environment, in which the steps share one build.
new_environment() {
    python3 -m venv "$scratch/venv"
    . "$scratch/venv/bin/activate"
    export DRAFTPICK_BUILT=$built
}

# step SCRIPT ARGUMENT...: announces another script here, and runs it.
step() {
    echo "== $1, at $SECONDS s"
    bash ".ci/$1" "${@:2}"
}
