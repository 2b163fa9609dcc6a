# What the scripts in tests/ share. Sourcing it moves to the checkout.
set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.."

readonly checkout=$PWD programs=$PWD/tests/outside/programs

say() {
  echo "$(basename "$0"): $*" >&2
}

fail() {
  say "$@"
  exit 1
}

# need COMMAND WHERE-TO-GET-IT
need() {
  command -v "$1" >/dev/null || fail "this needs $1: $2"
}

# The library's features, one to a line.
features() {
  sed -n '/^\[features\]/,/^$/s/^\([a-z0-9_-]*\) = .*/\1/p' "$checkout/Cargo.toml"
}

# Runs this folder's tests, of which there must be some.
run_generated_tests() {
  local output
  output=$(cargo test --quiet) || fail "$output"
  grep -E 'test result: ok\. [1-9]' <<<"$output"
}

# write_crate FOLDER NAME DEPENDENCY: a manifest whose dependency on opsmith is as given.
write_crate() {
  mkdir -p "$1/src"
  cat >"$1/Cargo.toml" <<MANIFEST
[workspace]

[package]
name = "$2"
edition = "2024"

[profile.dev]
debug = false

[dependencies]
opsmith = $3
MANIFEST
}

# use_rust VERSION [TARGET]: puts that toolchain first on the path, with a standard library for TARGET.
# It comes from conda-forge, into target/, if there is micromamba, and otherwise from rustup.
use_rust() {
  local version=$1 triple=${2:-}
  local prefix=$checkout/target/rust-$version${triple:+-$triple}
  if command -v micromamba >/dev/null; then
    if [[ ! -x $prefix/bin/cargo ]]; then
      say "installing Rust $version into $prefix"
      micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge \
        "rust=$version" ${triple:+"rust-std-$triple=$version"}
    fi
    export PATH=$prefix/bin:$PATH
    # conda-forge's build would look for conda's own C compiler.
    local host
    host=$(rustc -vV | sed -n 's/^host: //p' | tr a-z- A-Z_)
    export "CARGO_TARGET_${host}_LINKER=cc"
  else
    need rustup "install it, or micromamba"
    rustup toolchain install --profile minimal "$version" ${triple:+--target "$triple"}
    export RUSTUP_TOOLCHAIN=$version
  fi
  [[ $(rustc --version) == "rustc $version"* ]] || fail "expected Rust $version, found $(rustc --version)"
}
