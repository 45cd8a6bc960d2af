#!/usr/bin/env bash
# Runs the tests of messages and control on the oldest Pi that pix supports. Arguments name other tests.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"
cd "$ROOT"

OLDEST=1.0.3
need_pi
need tmux
need cargo-nextest
prefix=$TOOLS/pi-$OLDEST
[ -x "$prefix/node_modules/.bin/pi" ] || npm install --silent --ignore-scripts --prefix "$prefix" "@earendil-works/pi-coding-agent@$OLDEST"
# That Pi cannot add a side call's cost to its session, which the test of summaries expects.
(($# > 0)) || set -- --skip a_summary_without_a_replay answers:: delivery:: faults:: lifecycle:: mailbox:: protocol:: session_control:: targets::
PIX_TEST_PI=$prefix/node_modules/.bin cargo nextest run --locked --test e2e -- "$@"
