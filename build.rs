//! The embedded folders are not Rust source, so Cargo must be told to watch them.

fn main() {
    for folder in ["plugins", "scripts", "src/bridge/pi"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
