# shellcheck shell=bash

# need PROGRAM [DEBIAN PACKAGE]: installs a missing program where it can, and fails where it cannot.
need() {
    command -v "$1" >/dev/null && return
    if [[ $# -gt 1 && $EUID -eq 0 ]] && command -v apt-get >/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$2" >/dev/null
    else
        echo "$0: install ${2:-$1} first" >&2
        exit 1
    fi
}

# Puts the pinned Python tools on PATH, from a virtual environment under target/.
need_python_tools() {
    need python3 python3-venv
    [[ -x target/python/bin/pip ]] || python3 -m venv target/python
    target/python/bin/pip install --quiet --disable-pip-version-check --requirement scripts/requirements.txt
    PATH=$PWD/target/python/bin:$PATH
}
