//! What every command that Rust keeps is given.

use std::time::Duration;

use crate::base::config::Config;
use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::client::sessions::Directory;
use crate::client::sessions::catalog::Catalog;
use crate::lua::shell::Shell;
use crate::plugin::command::Args;

/// One run of the program.
pub struct Cli {
    pub directory: Directory,
    pub wants_json: bool,
    /// Set if the command came from another machine.
    pub time_to_connect: Option<Duration>,
}

impl Cli {
    pub fn paths(&self) -> &Paths {
        &self.directory.paths
    }

    /// A config that cannot be read is reported by the command's plugins, or by `pix doctor`.
    pub fn catalog(&self) -> Catalog {
        Catalog::new(self.directory.clone(), &Config::load(self.paths()).unwrap_or_default(), true)
    }

    pub fn shell(&self) -> Result<Shell> {
        Shell::new(self.directory.clone(), self.wants_json)
            .inspect(|shell| shell.set_for_another_machine(self.time_to_connect.is_some()))
    }
}

pub fn text<'a>(args: &'a Args, name: &str) -> &'a str {
    args.get(name).and_then(|value| value.as_str()).unwrap_or_default()
}

pub fn is_set(args: &Args, name: &str) -> bool {
    args.get(name).is_some_and(|value| *value == true)
}
