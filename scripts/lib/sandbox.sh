# shellcheck shell=bash
# A throwaway home with pix (a release build, unless BINARIES names the folder of another), the scripted model and a private tmux. Needs tools.sh.

# Runs a command there, with nothing of the caller's environment.
inside() {
  env -i HOME="$SANDBOX" TMPDIR="$SANDBOX/tmp" PATH="$BINARIES:$PATH" TERM="${TERM:-xterm-256color}" \
    LANG=C.UTF-8 TMUX_TMPDIR="$SANDBOX/tmp" PI_OFFLINE=1 PI_TELEMETRY=0 "$@"
}

# until_true COMMAND...
until_true() {
  local deadline=$((SECONDS + 60))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "gave up waiting for: $*"
    sleep 0.05
  done
}

no_hosts() { ! compgen -G "$SANDBOX/.local/state/pix/live/*.sock"; }
no_runner() { [ ! -e "$SANDBOX/.local/state/pix/followers/runner.sock" ]; }

has_ended() { ! ps -o stat= -p "$1" | grep -qv Z; }

close_sandbox() {
  local panes pid
  panes=$(inside tmux list-panes -a -F '#{pane_pid}' 2>/dev/null) || true
  inside tmux kill-server 2>/dev/null || true
  exec 9>&-
  # Node writes its compile cache into the home as it exits, which can be after a Pi's host has gone.
  for pid in $panes; do until_true has_ended "$pid"; done
  until_true no_hosts
  until_true no_runner
  rm -rf "$SANDBOX"
}

open_sandbox() {
  need_pi
  need tmux
  if [ -z "${BINARIES-}" ]; then
    say "Building pix"
    (cd "$ROOT" && cargo build --release --locked --quiet)
    BINARIES=$ROOT/target/release
  fi
  SANDBOX=$(mktemp -d /tmp/pix-sandbox.XXXXXX)
  mkdir "$SANDBOX/tmp"
  printf 'set -g extended-keys on\n' >"$SANDBOX/.tmux.conf"
  trap close_sandbox EXIT
  # The model ends when this descriptor closes.
  exec 9> >(inside node --no-warnings "$ROOT/tests/model/server.ts" "$SANDBOX/.pi/agent" >"$SANDBOX/model.port")
  until_true test -s "$SANDBOX/model.port"
}

# start_pi NAME [PI_ARGS]: an ordinary Pi, in a tmux session and a folder of that name.
start_pi() {
  local name=$1
  shift
  mkdir -p "$SANDBOX/$name"
  inside tmux new-session -d -s "$name" -x 100 -y 30 -c "$SANDBOX/$name" pi --name "$name" "$@" 9>&-
  until_true inside pix wait "$name"
}

# new_repository NAME: makes one with a commit in the home, and goes there.
new_repository() {
  printf '[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n' >"$SANDBOX/.gitconfig"
  inside git init --quiet "$SANDBOX/$1"
  cd "$SANDBOX/$1" || return
  inside git commit --quiet --allow-empty --message first
}

# expect TEXT COMMAND...: the command must succeed in the home, and print the text.
expect() {
  local wanted=$1 printed
  shift
  printed=$(inside "$@" 2>&1 9>&-) && [[ $printed == *"$wanted"* ]] || die "\`$*\` should print \"$wanted\", and printed: $printed"
}
