#!/bin/sh
# Installs RealStop in a private environment in its home, and sets it up. Safe to run again: that upgrades.
set -eu

usage() {
    cat <<'USAGE'
Usage: sh install.sh [--demo] [SOURCE] [OPTIONS OF `realstop setup`]

Installs RealStop, links it as ~/.local/bin/realstop, and runs `realstop setup`.

  --demo   Register with no client: fetch and verify the pack, and judge the example turns.
  SOURCE   A checkout or a git URL; also REALSTOP_SOURCE. By default, the checkout that holds this script.

Needs Python 3.11 or later (PYTHON names one) with pip, or uv. Never needs sudo.
USAGE
}

fail() {
    printf 'install.sh: %s\n' "$1" >&2
    exit 1
}

has() { command -v "$1" >/dev/null 2>&1; }

is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

find_python() {
    if [ -n "${PYTHON:-}" ]; then
        is_recent "$PYTHON" || fail "PYTHON is $PYTHON, which is not Python 3.11 or later"
        python=$PYTHON
        return
    fi
    for python in python3 python3.13 python3.12 python3.11 python3.14; do
        if is_recent "$python"; then return; fi
    done
    has uv && python=$(uv python find --no-project '>=3.11' 2>/dev/null) && return
    fail "found no Python 3.11 or later. Install one, or name it with PYTHON=/path/to/python"
}

# Into $work/source. Building from a copy leaves a checkout clean, and keeps its stale build files out.
fetch_source() {
    if [ -f "$source/realstop/hook_entry.py" ]; then
        mkdir "$work/source"
        for part in pyproject.toml README.md LICENSE realstop server examples; do
            cp -RL "$source/$part" "$work/source/"
        done
        mkdir "$work/source/model_pack"
        find "$source/model_pack/" -maxdepth 1 -type f -exec cp {} "$work/source/model_pack/" \;
        chmod -R u+w "$work/source"
    else
        has git || fail "$source is not a checkout of RealStop, and git is not installed"
        git clone --quiet --depth 1 -- "${source#git+}" "$work/source" ||
            fail "$source is neither a checkout of RealStop nor a git URL that can be cloned"
        [ -f "$work/source/realstop/hook_entry.py" ] || fail "$source does not hold RealStop"
    fi
}

make_environment() {
    # One whose Python has gone, or whose making was cut short, is made again.
    if [ ! -f "$program/pyvenv.cfg" ] || ! is_recent "$program/bin/python"; then
        (umask 077 && mkdir -p "$home")
        "$python" -I -m venv --clear --without-pip "$program" || fail "cannot make an environment in $program"
    fi
}

# Always by path: the name `realstop` on PyPI is somebody else's.
install_package() {
    if has uv; then
        uv pip install --python "$program/bin/python" --reinstall-package realstop "$work/source"
    elif "$python" -P -m pip --version >/dev/null 2>&1; then
        "$python" -P -m pip --python "$program/bin/python" install --quiet --disable-pip-version-check "$work/source"
    else
        "$program/bin/python" -I -m ensurepip >/dev/null || fail "$python has no pip. Install pip or uv"
        "$program/bin/python" -I -m pip install --quiet --disable-pip-version-check "$work/source"
    fi
}

link_program() {
    link=$HOME/.local/bin/realstop
    if [ "$(readlink "$link" 2>/dev/null)" != "$realstop" ]; then
        if [ -e "$link" ]; then
            printf '%s is another program, and was left alone. Ours is %s\n' "$link" "$realstop"
            return
        fi
        mkdir -p "$HOME/.local/bin"
        ln -sf "$realstop" "$link"
    fi
    if [ "$(command -v realstop)" != "$link" ]; then
        printf 'To run it as "realstop", put %s first on your PATH.\n' "$HOME/.local/bin"
    fi
}

main() {
    demo=false
    wants_value=false
    source=${REALSTOP_SOURCE:-}
    # Our own options are taken out of "$@"; the rest are setup's.
    left=$#
    while [ "$left" -gt 0 ]; do
        case $1 in
            -h | --help) usage && exit ;;
            --demo) demo=true ;;
            --dry-run) fail "--dry-run is for \`realstop setup\`: this script always installs the program" ;;
            --pack | --pack-dir | --hashes | --judge | --client | --general)
                set -- "$@" "$1"
                wants_value=true
                ;;
            -*) set -- "$@" "$1" && wants_value=false ;;
            *)
                if $wants_value; then set -- "$@" "$1"; else source=$1; fi
                wants_value=false
                ;;
        esac
        shift
        left=$((left - 1))
    done
    if [ -z "$source" ]; then
        source=$(dirname -- "$0")
        [ -f "$source/realstop/hook_entry.py" ] || fail "this is not a checkout of RealStop: give a checkout or a git URL as an argument"
    fi

    find_python
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    trap 'exit 130' INT TERM HUP
    fetch_source
    home=$("$python" -I -c 'import runpy, sys; print(runpy.run_path(sys.argv[1])["home_dir"]())' \
        "$work/source/realstop/home.py")
    program=$home/realstop-env
    realstop=$program/bin/realstop

    printf 'Installing RealStop and its libraries in %s\n' "$program"
    make_environment
    install_package || fail "the installation failed, for the reason above"
    link_program

    if $demo; then
        "$realstop" setup --yes --client none "$@"
        printf '\nVerdicts on examples/turns.jsonl:\n'
        "$realstop" check "$work/source/examples/turns.jsonl"
        printf '\nNo client was changed. "realstop setup" registers the hook.\n'
    elif [ ! -t 0 ] && [ -t 1 ] && (: </dev/tty) 2>/dev/null; then
        "$realstop" setup "$@" </dev/tty # this script came through a pipe
    else
        "$realstop" setup "$@"
    fi
}

main "$@"
