# shellcheck shell=bash
# Fetches what the scripts need and the machine lacks, into the ignored folders .tools and node_modules.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
TOOLS=$ROOT/.tools
mkdir -p "$TOOLS/bin"
export PATH="$TOOLS/bin:$ROOT/node_modules/.bin:$PATH"

say() { printf '\033[1m== %s\033[0m\n' "$*" >&2; }
have() { command -v "$1" >/dev/null 2>&1; }
die() {
  echo "error: $*" >&2
  exit 1
}

# from_conda PACKAGE PROGRAM...
from_conda() {
  local package=$1 prefix=$TOOLS/conda/$2 program
  shift
  have micromamba || return 1
  say "Fetching $package from conda-forge"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" >&2 || return 1
  for program; do
    # Not a link: some programs look for their data beside the path they were started by.
    printf '#!/bin/sh\nexec "%s" "$@"\n' "$prefix/bin/$program" >"$TOOLS/bin/$program"
    chmod +x "$TOOLS/bin/$program"
  done
}

# from_debian PACKAGE...: unpacks them under .tools/debian, which needs no root.
from_debian() {
  have apt-get || return 1
  say "Fetching $* from Debian"
  local apt=$TOOLS/apt deb
  local options=(-qq -o "Dir::State::lists=$apt/lists" -o "Dir::Cache=$apt" -o "APT::Sandbox::User=$(id -un)")
  if [ ! -d "$apt/lists/partial" ]; then
    mkdir -p "$apt/lists/partial"
    apt-get "${options[@]}" update >&2 || true
  fi
  (cd "$apt" && apt-get "${options[@]}" download "$@" >&2) || return 1
  for deb in "$apt"/*.deb; do
    dpkg-deb --extract "$deb" "$TOOLS/debian"
    rm "$deb"
  done
}

# need PROGRAM [CONDA_PACKAGE]
need() {
  have "$1" || from_conda "${2:-$1}" "$1" || die "$1 is missing. Install it, or install micromamba so that it can be fetched."
}

need_openssh() {
  { have ssh && have sshd && have ssh-keygen; } || from_conda openssh ssh sshd ssh-keygen || die "OpenSSH's client and server are missing."
  if [ "$(id -u)" != 0 ] || have test-sshd; then return; fi
  # As root, sshd wants an account and a folder of the system's. These make it believe that it is someone else.
  from_debian libnss-wrapper libuid-wrapper || die "To test as root, libnss-wrapper and libuid-wrapper are needed."
  echo "root:x:4242:4242::/:/bin/sh" >"$TOOLS/passwd"
  cat >"$TOOLS/bin/test-sshd" <<EOF
#!/bin/sh
export LD_PRELOAD='$(find "$TOOLS/debian" -name 'libuid_wrapper.so' -o -name 'libnss_wrapper.so' | tr '\n' ' ')'
export NSS_WRAPPER_PASSWD='$TOOLS/passwd' NSS_WRAPPER_GROUP=/etc/group UID_WRAPPER=1
$(printf 'export UID_WRAPPER_INITIAL_%s=4242\n' {R,E,S}{UID,GID})
exec '$(PATH=$TOOLS/conda/ssh/bin:$PATH command -v sshd)' "\$@"
EOF
  chmod +x "$TOOLS/bin/test-sshd"
}

# The oldest tmux that the manual promises, and the newest.
need_tmux_versions() {
  local name package
  for name in oldest:tmux=3.1 newest:tmux; do
    package=${name#*:} name=tmux-${name%%:*}
    have "$name" && continue
    from_conda "$package" "$name" || die "$name is missing. Install micromamba so that it can be fetched."
    ln -sf "$TOOLS/conda/$name/bin/tmux" "$TOOLS/bin/$name"
  done
}

# The oldest git that the manual promises, and the newest.
need_git_versions() {
  local name package
  for name in oldest:git=2.38 newest:git; do
    package=${name#*:} name=git-${name%%:*}
    have "$name" || from_conda "$package" "$name" || die "$name is missing. Install micromamba so that it can be fetched."
    ln -sf "$TOOLS/conda/$name/bin/git" "$TOOLS/bin/$name"
  done
}

# kitty needs a display and OpenGL, which only the system's own packages can give it.
need_kitty() {
  have kitty && { have Xvfb || [ "$(uname)" = Darwin ]; } && return
  local packages=(kitty xvfb libgl1-mesa-dri)
  { [ "$(id -u)" = 0 ] && have apt-get; } || die "kitty is missing. Install it, and on Linux: ${packages[*]}"
  say "Installing ${packages[*]} from Debian"
  { apt-get -qq update && DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${packages[@]}"; } >/dev/null
}

need_luacheck() {
  have luacheck && return
  from_debian lua-check lua-argparse lua-filesystem lua5.1 || die "luacheck is missing. Install it (brew install luacheck)."
  local usr=$TOOLS/debian/usr lfs
  lfs=$(find "$usr/lib" -path '*/5.1/lfs.so')
  cat >"$TOOLS/bin/luacheck" <<EOF
#!/bin/sh
export LUA_PATH='$usr/share/lua/5.1/?.lua;$usr/share/lua/5.1/?/init.lua' LUA_CPATH='${lfs%/*}/?.so'
exec '$usr/bin/lua5.1' '$usr/bin/luacheck' "\$@"
EOF
  chmod +x "$TOOLS/bin/luacheck"
}

# Claude Code, Codex and ccusage. npm's launchers would each start a Node first, so the programs are linked directly.
need_harnesses() {
  local packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 ccusage@20.0.24) folder=$TOOLS/harnesses name program
  [ "$(cat "$folder/installed" 2>/dev/null)" = "${packages[*]}" ] && return
  need_node
  say "Fetching ${packages[*]} from npm"
  npm install --silent --ignore-scripts --prefix "$folder" "${packages[@]}" >&2
  for name in claude codex ccusage; do
    program=$(find "$folder/node_modules" -type f -name "$name" -size +1000k | head -1)
    chmod +x "$program"
    ln -sf "$program" "$TOOLS/bin/$name"
  done
  echo "${packages[*]}" >"$folder/installed"
}

# From 1.20 on it reports memory too.
need_hyperfine() {
  hyperfine --version 2>/dev/null | grep -qE ' (1\.[2-9][0-9]|[2-9])' && return
  from_conda 'hyperfine>=1.20' hyperfine || die "hyperfine 1.20 or newer is missing."
  hash -r
}

need_lua() {
  have lua5.4 && return
  from_conda 'lua=5.4' lua || die "lua5.4 is missing. Install it, or install micromamba so that it can be fetched."
  ln -sf "$TOOLS/conda/lua/bin/lua" "$TOOLS/bin/lua5.4"
}

node_is_new_enough() {
  have node && node -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 100 + b >= 2219 ? 0 : 1)'
}

# The tests start Node a thousand times, and most of those live for a second or two.
make_node_start_quickly() {
  # No time is spent on optimising code or on collecting garbage early, and the compile cache gets every function.
  # These flags cannot go in NODE_OPTIONS.
  local flags=(--no-opt --no-maglev --liftoff-only --no-lazy --single-threaded --initial-old-space-size=512)
  local folder=$TOOLS/tests
  mkdir -p "$folder"
  # conda-forge's build lacks the snapshot that halves Node's own start. A snapshot fits only one set of flags.
  "$TOOLS/bin/node" "${flags[@]}" --snapshot-blob "$folder/node.snapshot" --build-snapshot node:generate_default_snapshot
  # pix starts a Pi with the Node that the last one ran in, which would otherwise be one without the flags.
  # shellcheck disable=SC2016
  echo 'process.execPath = `${__dirname}/node`;' >"$folder/exec-path.cjs"
  cat >"$folder/node" <<EOF
#!/bin/sh
exec '$TOOLS/bin/node' ${flags[*]} --snapshot-blob='$folder/node.snapshot' --require='$folder/exec-path.cjs' "\$@"
EOF
  chmod +x "$folder/node"
}

need_node() {
  node_is_new_enough && return
  if from_conda 'nodejs>=22.19,<25' node npm; then
    ln -sf "$TOOLS/conda/node/bin/node" "$TOOLS/bin/node"
    make_node_start_quickly
  else
    have npm || die "Node 22.19 or newer is missing. Install it, or micromamba or npm so that it can be fetched."
    say "Fetching Node from npm"
    npm install --silent --prefix "$TOOLS/npm" node@22 >&2
    ln -sf "$TOOLS/npm/node_modules/node/bin/node" "$TOOLS/bin/node"
  fi
  hash -r
  node_is_new_enough || die "could not get Node 22.19 or newer."
}

# Pi, at the version that package-lock.json pins, and the checkers from npm.
need_pi() {
  need_node
  local stamp=$ROOT/node_modules/.installed-lock
  cmp -s "$ROOT/package-lock.json" "$stamp" && return
  say "Fetching Pi from npm"
  (cd "$ROOT" && npm ci --silent --include=dev --ignore-scripts >&2)
  cp "$ROOT/package-lock.json" "$stamp"
}
