#!/bin/sh
# Cargo runs this in place of rustc for pix's own crates, so that one pass both lints and builds them.
exec clippy-driver "$@" --deny warnings
