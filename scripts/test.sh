#!/usr/bin/env bash
# Runs every check: formatters, linters, type checkers, then the tests. Arguments go to `cargo test`.
# With --quick, runs only the tests that need no Pi.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"
cd "$ROOT"

need_pi
need tmux
# Tests also wait, so one more than there are cores keeps those busy.
export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(getconf _NPROCESSORS_ONLN) + 1))}

test_bridge() { node --no-warnings --test 'tests/bridge/*.test.ts'; }

if [ "${1-}" = --quick ]; then
  test_bridge
  cargo test --locked --lib --test layout
  cargo test --locked --test e2e quick::
  exit
fi

need git
need_openssh
need zsh
need fish
need shellcheck
need shfmt go-shfmt
need lua-language-server
need_luacheck

say "Shell"
shfmt --diff --indent 2 .ci/run scripts/*.sh scripts/lib/*.sh
shellcheck .ci/run scripts/*.sh scripts/lib/*.sh src/cli/completions/pix.bash

say "TypeScript"
biome ci --error-on-warnings
tsc

say "Lua"
stylua --check plugins scripts src tests
luacheck --quiet --no-color plugins scripts src tests
lua-language-server --check . --checklevel Warning --logpath "$TOOLS/luals/log" --metapath "$TOOLS/luals/meta" | tr '\r' '\n' | grep -v '^[>=[:space:]]*\([0-9]*/[0-9]*.*\)\?$'

say "Rust"
cargo fmt --check
cargo clippy --locked --all-targets -- --deny warnings

say "Tests"
test_bridge
cargo test --locked "$@"

if (($# == 0)); then
  say "Faults"
  PROFILE=dev scripts/soak.sh 1 150 3
fi
