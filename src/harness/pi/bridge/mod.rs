//! Installs the bridge, which is the extension in `../extension`.

pub mod install;
mod join;
#[cfg(test)]
mod typescript;
