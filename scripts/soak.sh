#!/usr/bin/env bash
# Usage: soak.sh [SEED [MESSAGES [SESSIONS]]]
# Sends messages and delegations among real Pi sessions while it kills things, then checks what arrived.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"
# shellcheck source=scripts/lib/sandbox.sh
source "$ROOT/scripts/lib/sandbox.sh"

open_sandbox
cd "$SANDBOX"
inside pix install >/dev/null
inside node --no-warnings "$ROOT/tests/soak/main.ts" "${1:-1}" "${2:-2000}" "${3:-8}" 9>&-
