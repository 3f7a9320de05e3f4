# shellcheck shell=bash
# Sourced by the other scripts. Each `need_` function does nothing unless something is missing.

step() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

download() { curl --proto '=https' --fail --location --progress-bar --retry 3 "$1"; }

# Whether the Debian package $1, or its like from anywhere else, is usable.
has() {
  case $1 in
    python3-venv) python3 -c 'import ensurepip' ;;
    python3-pytest) python3 -c 'import pytest' ;;
    bubblewrap) command -v bwrap ;;
    libc6-dev) gcc -E - <<<'#include <stdio.h>' ;;
    iproute2) command -v ip ;;
    openssh-client) command -v ssh ;;
    openssh-server) command -v sshd ;;
    nodejs) command -v node ;;
    *) command -v "$1" ;;
  esac &>/dev/null
}

need_packages() {
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
  for package; do has "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0

  local remedy="install these packages, then run this again: ${missing[*]}"
  has apt-get || fail "$remedy"
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  step "Installing ${missing[*]}"
  # One unreachable source fails the update, and the others may still have what is needed.
  "${apt[@]}" update || true
  "${apt[@]}" install -y "${missing[@]}" || fail "$remedy"
}

need_cargo() {
  need_packages gcc libc6-dev
  PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  has cargo && return
  need_packages curl
  step "Installing Rust with rustup"
  download https://sh.rustup.rs | sh -s -- -y --no-modify-path
}

need_micromamba() {
  has micromamba ||
    fail "micromamba, which installs programs from conda-forge, is not on PATH. Install it as" \
      "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html says, then run this again."
}

# The program and version $2, as NAME=VERSION, from conda-forge in the folder $1.
need_conda_program() {
  [[ -x $1/bin/${2%=*} ]] && return
  need_micromamba
  micromamba create --quiet --yes --prefix "$PWD/$1" --override-channels --channel conda-forge "$2"
}

# A Python environment in the folder $1. The other arguments are for `pip install`.
need_venv() {
  need_packages python3 python3-venv
  [[ -x $1/bin/pip ]] || python3 -m venv "$1"
  "$1/bin/pip" install --quiet "${@:2}"
}

# The packages of the package.json in the folder $2, in the folder $1. The other arguments are for `npm install`.
need_node_modules() {
  need_packages nodejs npm
  cmp --silent "$2/package.json" "$1/installed.json" && return
  mkdir -p "$1"
  cp "$2/package.json" "$1"
  npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --loglevel error "${@:3}"
  cp "$2/package.json" "$1/installed.json"
}

# OpenAI's SDKs, without the copies of Codex that they would bring.
need_sdks() {
  need_venv target/python-sdk --no-deps --requirement crates/windlass/tests/server/requirements.txt
  need_node_modules target/node-sdk examples/sdk/typescript --omit optional
}

# Harbor, in target/harbor. It needs a later Python than many systems have.
need_harbor() {
  local python pins=integrations/harbor/requirements.txt
  cmp --silent "$pins" target/harbor/installed.txt && return
  step "Installing Harbor"
  for python in python3 python3.1{2..4} "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.1[2-4].*/bin/python ''; do
    "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 12))' &>/dev/null && break
  done
  if [[ $python ]]; then
    "$python" -m venv target/harbor
  else
    need_conda_program target/harbor python=3.12
  fi
  need_venv target/harbor --no-compile --requirement "$pins"
  cp "$pins" target/harbor/installed.txt
}
