#!/bin/sh
# Cargo runs this in place of rustc for pix's own crates, so that one pass both lints and builds them.
# The tests start pix thousands of times, and a binary at a fixed address starts sooner. macOS does not allow that.
[ "$(uname)" != Linux ] || set -- "$@" -C relocation-model=static
exec clippy-driver "$@" --deny warnings
