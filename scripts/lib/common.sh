# shellcheck shell=bash
# What the scripts have in common. It stays within bash 3.2, which is what macOS has.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck disable=SC2034 # The scripts that source this use it.
readonly root

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "error: $1"
    say "hint: $2"
    exit 2
}

has() {
    command -v "$1" >/dev/null
}

need_cargo() {
    has cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    has cargo || die "cargo is not installed" "install Rust from https://rustup.rs"
    has cc || install_packages build-essential
}

need_python() {
    python3 -c 'import ensurepip, venv' 2>/dev/null || install_packages python3-venv
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        die "$(python3 --version) is too old" "put Python 3.10 or later first on PATH"
}

# Takes Debian's package names. Without apt it says what to install.
install_packages() {
    if [[ $(uname) == Darwin ]]; then
        local formulae=" $* "
        formulae=${formulae/ python3-venv / python }
        formulae=${formulae/ npm / node }
        [[ $formulae != *" build-essential "* ]] || die "there is no C compiler" "xcode-select --install"
        die "missing: $*" "brew install${formulae% }"
    fi
    has apt-get || die "missing: $*" "install what your distribution has for these Debian packages"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    if ((EUID != 0)); then
        has sudo || die "missing: $*" "as root, run: apt-get install $*"
        apt=(sudo "${apt[@]}")
    fi
    say "Installing with apt: $*"
    "${apt[@]}" update >&2
    "${apt[@]}" install --yes --no-install-recommends "$@" >&2
}

# sync_venv FOLDER REQUIREMENTS: pip is quick, and stays off the network, when the pins are already met.
sync_venv() {
    need_python
    "$1/bin/python" -m pip --version >/dev/null 2>&1 || python3 -m venv --clear "$1"
    "$1/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$2" >&2
}
