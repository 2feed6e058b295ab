# shellcheck shell=bash
# What recipes are made of. Each helper installs into the current folder, and none needs root.

: "${tools:?}"

fail() {
  echo "error: $*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

need() { have "$1" || fail "$1 is needed and is not on PATH"; }

# expose PROGRAM [NAME]: makes a program available as .tools/bin/NAME.
expose() {
  local program=$1
  [[ $program == /* ]] || program=$PWD/$program
  [[ -x $program ]] || fail "$program was not installed"
  ln -sf "$program" "$tools/bin/${2:-$(basename "$program")}"
}

# from_go PACKAGE@VERSION
from_go() {
  need go
  GOBIN=$PWD/bin go install "$1"
}

# from_npm PACKAGE@VERSION...
from_npm() {
  need npm
  echo '{"private": true}' >package.json
  npm install --save-exact --ignore-scripts --no-audit --no-fund --loglevel=error "$@"
}

# from_pypi PACKAGE==VERSION...
from_pypi() {
  need python3
  python3 -m venv .
  bin/pip install --quiet --disable-pip-version-check "$@"
}

have_conda() { have micromamba || have mamba || have conda; }

# from_conda PACKAGE=VERSION...: programs land in env/bin.
from_conda() {
  local client
  client=$(command -v micromamba || command -v mamba || command -v conda)
  "$client" create --quiet --yes --prefix "$PWD/env" --override-channels --channel conda-forge "$@"
}

# from_debian PACKAGE...: unpacks packages, and those dependencies that the machine lacks, into usr/.
# The distribution fixes the versions. The machine's own package state is read but never written.
from_debian() {
  local apt=(-qq -o Debug::NoLocking=1 -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt"
    -o "APT::Sandbox::User=$(id -un)")
  mkdir -p apt/lists/partial apt/archives/partial
  apt-get "${apt[@]}" update
  apt-get "${apt[@]}" install --yes --download-only --reinstall --no-install-recommends "$@"
  for package in apt/archives/*.deb; do dpkg-deb --extract "$package" .; done
  rm -rf apt
}

# wrap_debian PROGRAM WRAPPER: writes a script that runs an unpacked program with its unpacked libraries.
wrap_debian() {
  local libraries
  libraries=$PWD/usr/lib:$PWD/usr/lib/$(uname -m)-linux-gnu
  mkdir -p "$(dirname "$2")"
  # shellcheck disable=SC2016 # the wrapper expands these, not we
  printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$libraries" "$PWD/$1" >"$2"
  chmod +x "$2"
}
