//! Where pix and Pi keep their files.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use directories::BaseDirs;

use super::error::{Error, Result};
use super::text;

#[derive(Clone, Debug)]
pub struct Paths {
    pub home: PathBuf,
    pub config: PathBuf,
    pub state: PathBuf,
    pub cache: PathBuf,
    pub pi_agent: PathBuf,
}

impl Paths {
    pub fn from_env() -> Result<Self> {
        let system = BaseDirs::new()
            .filter(|system| system.home_dir().is_absolute())
            .ok_or_else(|| Error::failed("cannot find the home folder").hint("Set HOME."))?;
        let home = system.home_dir().to_owned();
        let [config, state, cache] = match (path_variable("PIX_HOME", &home), system.state_dir()) {
            (Some(root), _) => ["config", "state", "cache"].map(|name| root.join(name)),
            (None, Some(state)) => {
                [system.config_dir(), state, system.cache_dir()].map(|base| base.join("pix"))
            }
            (None, None) => xdg_folders(&home, |name| env::var_os(name)).map(|base| base.join("pix")),
        };
        Ok(Self {
            config,
            state,
            cache,
            pi_agent: path_variable("PI_CODING_AGENT_DIR", &home).unwrap_or_else(|| home.join(".pi/agent")),
            home,
        })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn plugins(&self) -> PathBuf {
        self.config.join("plugins")
    }

    pub fn scripts(&self) -> PathBuf {
        self.config.join("scripts")
    }

    pub fn state_db(&self) -> PathBuf {
        self.state.join("state.db")
    }

    pub fn live(&self) -> PathBuf {
        self.state.join("live")
    }

    pub fn locks(&self) -> PathBuf {
        self.state.join("locks")
    }

    pub fn last_good(&self) -> PathBuf {
        self.state.join("last-good")
    }

    /// Has the `.pix` of each trusted project, below that project's whole path.
    pub fn trusted_copies(&self) -> PathBuf {
        self.state.join("trust/copies")
    }

    /// The project's own file, for one in a trusted copy. Any other path stays as it is.
    pub fn original_of(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.trusted_copies())
            .map_or_else(|_| path.to_owned(), |rest| Path::new("/").join(rest))
    }

    pub fn waits(&self) -> PathBuf {
        self.state.join("waits")
    }

    pub fn large_messages(&self) -> PathBuf {
        self.state.join("messages")
    }

    /// The sockets of the runner, and of whoever follows delegations and workflows.
    pub fn followers(&self) -> PathBuf {
        self.state.join("followers")
    }

    pub fn launches(&self) -> PathBuf {
        self.state.join("launch")
    }

    /// Which session runs in each terminal whose id survives a restart.
    pub fn terminals(&self) -> PathBuf {
        self.state.join("terminals")
    }

    /// Has an empty file for each harness that the user has turned on.
    pub fn harnesses(&self) -> PathBuf {
        self.state.join("harnesses")
    }

    /// The copies of transcripts that their harness deletes.
    pub fn kept_transcripts(&self) -> PathBuf {
        self.state.join("transcripts")
    }

    /// The attendants' sockets and journals.
    pub fn attendants(&self) -> PathBuf {
        self.state.join("attendants")
    }

    /// Another program's folder: the one that its variable names, or else `usual` in the home folder.
    pub fn folder_named_by(&self, variable: &str, usual: &str) -> PathBuf {
        path_variable(variable, &self.home).unwrap_or_else(|| self.home.join(usual))
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("logs/hosts.log")
    }

    pub fn bridge(&self) -> PathBuf {
        self.pi_agent.join("extensions/pix")
    }

    /// Always under the home folder: the session-control extension and its clients ignore PI_CODING_AGENT_DIR.
    pub fn session_control(&self) -> PathBuf {
        self.home.join(".pi/session-control")
    }

    /// A path as people know it: the file that they edit, with `~` for the home folder.
    pub fn abbreviate(&self, path: &Path) -> String {
        let path = self.original_of(path);
        match path.strip_prefix(&self.home) {
            Ok(rest) if rest.as_os_str().is_empty() => "~".into(),
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        }
    }
}

/// For macOS, where `directories` has no state folder and puts the others in `~/Library`.
/// pix keeps the XDG folders there too, as other command-line tools do, so that one set of dotfiles serves both.
fn xdg_folders(home: &Path, variable: impl Fn(&str) -> Option<OsString>) -> [PathBuf; 3] {
    [("XDG_CONFIG_HOME", ".config"), ("XDG_STATE_HOME", ".local/state"), ("XDG_CACHE_HOME", ".cache")].map(
        |(name, usual)| {
            variable(name)
                .map(PathBuf::from)
                .filter(|base| base.is_absolute())
                .unwrap_or_else(|| home.join(usual))
        },
    )
}

/// Makes a path absolute, with `~` for the home folder.
pub fn expand(path: &Path, home: &Path) -> PathBuf {
    let path = path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| home.join(rest));
    let mut plain = PathBuf::new();
    for part in path::absolute(&path).unwrap_or(path).components() {
        // After a symbolic link, `..` is the parent of the link's target, so it cannot be cancelled against
        // the link's name.
        if part != path::Component::ParentDir || plain.is_symlink() || plain.ends_with("..") {
            plain.push(part);
        } else {
            plain.pop();
        }
    }
    plain
}

/// The folder that a program is to start in: `typed`, or else the current one.
pub fn working_folder(typed: Option<&Path>, home: &Path) -> Result<PathBuf> {
    let folder = expand(typed.unwrap_or(Path::new(".")), home);
    match folder.is_dir() {
        true => Ok(folder),
        false => {
            Err(Error::failed(format!("there is no folder {}", text::one_line(&folder.to_string_lossy()))))
        }
    }
}

/// Without symbolic links, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let real = |known: &Path| {
        Some(known.canonicalize().ok()?.iter().chain(path.strip_prefix(known).ok()?).collect())
    };
    path.ancestors().filter(|known| known.is_absolute()).find_map(real).unwrap_or_else(|| path.to_owned())
}

fn path_variable(name: &str, home: &Path) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(|value| expand(Path::new(&value), home))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mac_has_the_xdg_folders_too() {
        let variable = |name: &str| match name {
            "XDG_CONFIG_HOME" => Some("/dotfiles".into()),
            "XDG_CACHE_HOME" => Some("relative".into()),
            _ => None,
        };
        let expected = ["/dotfiles", "/Users/a/.local/state", "/Users/a/.cache"].map(PathBuf::from);
        assert_eq!(xdg_folders("/Users/a".as_ref(), variable), expected);
    }
}
