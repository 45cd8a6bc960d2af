#!/usr/bin/env bash
# Records which functions the short commands and a host run, and writes link/startup_code.txt. It needs Linux and valgrind.
# An outdated list only costs some speed, so once for each release is enough.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"
# shellcheck source=scripts/lib/sandbox.sh
source "$ROOT/scripts/lib/sandbox.sh"

need valgrind
if [ -z "${BINARIES-}" ]; then
  say "Building pix with its symbols"
  (cd "$ROOT" && cargo rustc --release --locked --quiet --bin pix -- -C strip=none)
  BINARIES=$ROOT/target/release
fi
open_sandbox
cd "$SANDBOX"
inside pix install >/dev/null

cat >recorded <<EOF
#!/bin/sh
exec valgrind --quiet --tool=callgrind --demangle=no --compress-strings=no "--callgrind-out-file=$SANDBOX/\$1.%p" "$BINARIES/pix" "\$@"
EOF
chmod +x recorded
sed -i "s|\"binary\":\"[^\"]*\"|\"binary\":\"$SANDBOX/recorded\"|" .pi/agent/extensions/pix/manifest.json
start_pi api
expect result: pix send api "@tool list_sessions" --wait
expect echo: ./recorded send api hello --wait
expect api ./recorded sessions --live
expect "" ./recorded sessions --count
expect Sent ./recorded send api hello
expect Stopped pix stop api
until_true test -s host.*

short=(send.* sessions.*)
node --no-warnings "$ROOT/link/order.ts" "$BINARIES/pix" "$(IFS=, && echo "${short[*]}")" host.* >"$ROOT/link/startup_code.txt"
