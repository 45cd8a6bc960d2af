#!/usr/bin/env bash
# Usage: test_upgrade.sh [COMMIT]
# Replaces a released pix with this one while its sessions have mail, watches and delegates. Without a commit, each release in turn.
set -euo pipefail
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "$0")/lib/tools.sh"
# shellcheck source=scripts/lib/sandbox.sh
source "$ROOT/scripts/lib/sandbox.sh"

# It had no checks, merges, budgets or workflows.
FIRST_RELEASE=d7a9021
if (($# == 0)); then
  for release in $FIRST_RELEASE a38db3e; do "$0" "$release"; done
  exit
fi

RELEASE=$1
OLD=$ROOT/target/upgrade/$RELEASE
if [ ! -x "$OLD/pix" ]; then
  say "Building $RELEASE"
  mkdir -p "$OLD/source"
  git -C "$ROOT" archive "$RELEASE" | tar -x -C "$OLD/source"
  (cd "$OLD/source" && CARGO_PROFILE_DEV_DEBUG=false cargo build --locked --quiet --target-dir ../../target)
  cp "$OLD/../target/debug/pix" "$OLD/pix"
fi
(cd "$ROOT" && cargo build --locked --quiet)

BINARIES=/nonexistent
open_sandbox
BINARIES=$SANDBOX/bin
mkdir "$BINARIES"
# As a package manager does it: a new file takes the old one's name.
put() { cp "$1" "$BINARIES/next" && mv "$BINARIES/next" "$BINARIES/pix"; }
stalls_on() { grep -q "\"stall\":\"$1\"" "$SANDBOX/.pi/agent/requests.jsonl"; }
# heard SESSION TEXT: in how many of its prompts.
heard() { inside pix eval "local n = 0 for _, said in ipairs(pix.sessions.messages('$1')) do
  n = n + (said.role == 'user' and said.text:find('$2', 1, true) and 1 or 0) end return n"; }
has_heard() { [ "$(heard "$@")" != 0 ]; }
has_ended() { ! ps -o stat= -p "$1" | grep -qv Z; }
writes() { printf '@tool bash {"command":"touch %s"}' "$1"; }
is_later_release() { [ "$RELEASE" != $FIRST_RELEASE ]; }
shows() { inside tmux capture-pane -p -t "$1" | grep -q "$2"; }
is_hosted() { inside pix request "$1" '{"type":"get_parent"}'; }
# reload_by_hand NAME [REPLY]: the first release's bridge cannot talk to this pix. Pi reloads only between runs.
reload_by_hand() {
  local pane
  pane=$(inside tmux list-panes -a -F '#{pane_id} #{session_name} #{window_name}' | awk -v name="$1" '$2 == name || $3 == name { print $1; exit }')
  until_true shows "$pane" "^ ${2-}"
  inside tmux send-keys -t "$pane" /reload Enter
  until_true is_hosted "$1"
}

say "Starting sessions on $RELEASE"
put "$OLD/pix"
new_repository shop
inside pix install >/dev/null
for name in api web docs; do start_pi "$name"; done
expect "echo: first" pix send docs first --wait
expect Stopped pix stop docs
expect "" pix send docs "for the closed one" --queue --id closed
expect "" pix watch add web -- "echo \$\$ >>$SANDBOX/runs; sleep 600"
expect "" pix watch add web --every 1s -- "[ ! -e $SANDBOX/go ] || echo the watch fired"
expect "" pix delegate general "$(writes waiting)" --worktree --label waiting --wait
as_web=(env "PI_SESSION_ID=$(inside pix eval 'pix.sessions.get("web").id')")
task=("$(printf '@stall task\n@say the delegate finished')" --label busy --no-auto-exit)
if is_later_release; then
  task+=(--check true)
  expect "" pix delegate "$(writes merged)" --worktree --label merged --check true --wait
  expect Merged pix merge merged
  expect "" pix budget api 5
  cat >"$SANDBOX/flow.lua" <<'EOF'
local first = pix.step("ask", function() return pix.send("api", "from the workflow", { wait = true }).answer end)
assert(pix.fs.exists("../go"), "not yet")
return first
EOF
  inside pix run --name night --budget 3 ../flow.lua >/dev/null 2>&1 && die "the workflow should have failed."
fi
expect "is running" "${as_web[@]}" pix delegate general "${task[@]}"
expect "" pix send api $'@stall run\n@say the run ended' --id running
until_true stalls_on run
until_true stalls_on task
until_true test -s "$SANDBOX/runs"
expect "" pix send api "behind the run" --mode follow_up --id behind
old_hosts=$(basename -s .sock "$SANDBOX"/.local/state/pix/live/*.sock)

say "The first command of the new pix replaces the old hosts"
put "$ROOT/target/debug/pix"
expect general-waiting pix delegations
for pid in $old_hosts $(<"$SANDBOX/runs"); do until_true has_ended "$pid"; done
is_later_release || reload_by_hand web
expect "echo: across versions" pix send web "across versions" --wait
expect "" pix send api "from the new client" --mode follow_up --id new --queue
printf 'release run\nrelease task\n' >&9
if is_later_release; then
  expect "" pix reload --all
else
  reload_by_hand api "the run ended"
  reload_by_hand general-busy "the delegate finished"
fi
touch "$SANDBOX/go"

say "Nothing is lost or doubled"
if is_later_release; then
  expect "the run ended" pix mail wait running
else
  # No host saw that run end, so only the transcript has its answer.
  expect "the run ended" pix show api
fi
expect "echo: behind the run" pix mail wait behind
expect "echo: from the new client" pix mail wait new
expect "echo: awake" pix send docs awake --wake --wait
expect "echo: for the closed one" pix mail wait closed
for news in "was cut off" "the watch fired" "the delegate finished"; do until_true has_heard web "$news"; done
expect Merged pix merge waiting --into main
[ -e waiting ] || die "the work that waited was not merged."
if is_later_release; then
  expect "Check: passed" pix delegations busy
  expect landed pix delegations merged
  expect "of \$5.00" pix budget api
  expect "echo: from the workflow" pix workflows resume night
  [ "$(heard api "from the workflow")" = 1 ] || die "the workflow's step ran again."
fi
expect "" pix wait api web
for pair in "web:the watch fired" "web:the delegate finished" "api:behind the run" "docs:for the closed one"; do
  [ "$(heard "${pair%%:*}" "${pair#*:}")" = 1 ] || die "$pair came more than once."
done
[ "$(wc -l <"$SANDBOX/runs")" -eq 1 ] || die "the one-off watch ran again."
expect "running" pix doctor
