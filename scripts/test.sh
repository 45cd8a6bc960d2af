#!/usr/bin/env bash
# Usage: test.sh [--quick | --all] [ARGUMENTS FOR cargo nextest run]
# Runs the formatters, linters, type checkers and tests, and fetches what they need.
# --quick runs only the tests that need no Pi. --all adds the slow matrices, the runs with random faults and the upgrades.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"
# shellcheck source=scripts/lib/cross.sh
source "$ROOT/scripts/lib/cross.sh"
cd "$ROOT"

profile=default
case ${1-} in --quick | --all) profile=${1#--} && shift ;; esac

# Tests also wait, so two more than there are cores keep those busy.
export NEXTEST_TEST_THREADS=${NEXTEST_TEST_THREADS:-$(($(getconf _NPROCESSORS_ONLN) + 2))}

run_tests() {
  say "Tests"
  node --no-warnings --test 'tests/bridge/*.test.ts'
  cargo nextest run --locked --profile "$profile" "$@"
}

if [ "$profile" = quick ]; then
  need_pi
  need tmux
  need cargo-nextest
  run_tests "$@"
  exit
fi

# A first build gains nothing from being incremental, and takes longer.
[ -d target ] || export CARGO_INCREMENTAL=0
export RUSTC_WORKSPACE_WRAPPER=$ROOT/scripts/lib/lint_and_compile.sh
# Fetching mostly waits, so the compiler works meanwhile.
cargo test --locked --no-run --quiet &
compiler=$!
trap 'kill $compiler 2>/dev/null || true' EXIT

need_pi
need cargo-nextest
need tmux
need git
need_harnesses
need_openssh
need gh
need zsh
need fish
need shellcheck
need actionlint
need shfmt go-shfmt
need lua-language-server
need_luacheck
if [ "$profile" = all ]; then
  need_tmux_versions
  need_git_versions
  need_kitty
  need zellij
  need gitea
  # Debian's `tea` is a text editor.
  [ -x "$TOOLS/bin/tea" ] || from_conda 'tea>=0.12' tea || die "tea is missing. Install micromamba so that it can be fetched."
fi

say "Shell"
shfmt --diff --indent 2 .ci/run scripts/*.sh scripts/lib/*.sh
shellcheck .ci/run scripts/*.sh scripts/lib/*.sh src/cli/*/pix.bash

say "Workflows"
actionlint

say "TypeScript"
biome ci --error-on-warnings
tsc

say "Lua"
stylua --check plugins scripts src tests
luacheck --quiet --no-color plugins scripts src tests
lua-language-server --check . --checklevel Warning --logpath "$TOOLS/luals/log" --metapath "$TOOLS/luals/meta" | tr '\r' '\n' | grep -v '^[>=[:space:]]*\([0-9]*/[0-9]*.*\)\?$'

say "Rust, with Clippy"
cargo fmt --check
wait $compiler
trap - EXIT

run_tests "$@"

if [ "$profile" = all ] && (($# == 0)); then
  for version in oldest newest; do
    say "The $version git"
    PIX_TEST_GIT=$TOOLS/conda/git-$version/bin cargo nextest run --locked landing:: worktrees:: pull_requests::
  done
  say "Faults"
  BINARIES=$ROOT/target/debug scripts/soak.sh 1 100 3
  # Earlier releases need not satisfy today's Clippy.
  env -u RUSTC_WORKSPACE_WRAPPER scripts/test_upgrade.sh
  say "Types for macOS"
  [ "$(uname)" = Darwin ] || check_for_macos
fi
