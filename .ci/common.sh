# Sourced by each script here: stops at the first error, enters the checkout, and gives a $scratch folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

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
