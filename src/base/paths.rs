//! Where pix and Pi keep their files.

use std::env;
use std::path::{self, Path, PathBuf};

use super::error::{Error, Result};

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
        let home = env::home_dir()
            .filter(|home| home.is_absolute())
            .ok_or_else(|| Error::failed("cannot find the home folder").hint("Set HOME."))?;
        let pix_home = path_variable("PIX_HOME", &home);
        let folder = |name: &str, xdg: &str, default: &str| match &pix_home {
            Some(root) => root.join(name),
            None => {
                let base = env::var_os(xdg).map(PathBuf::from).filter(|base| base.is_absolute());
                base.unwrap_or_else(|| home.join(default)).join("pix")
            }
        };
        Ok(Self {
            config: folder("config", "XDG_CONFIG_HOME", ".config"),
            state: folder("state", "XDG_STATE_HOME", ".local/state"),
            cache: folder("cache", "XDG_CACHE_HOME", ".cache"),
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

    pub fn waits(&self) -> PathBuf {
        self.state.join("waits")
    }

    pub fn launches(&self) -> PathBuf {
        self.state.join("launch")
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("logs/hosts.log")
    }

    pub fn bridge(&self) -> PathBuf {
        self.pi_agent.join("extensions/pix")
    }

    /// The session-control extension ignores Pi's folder overrides, and so do its clients.
    pub fn session_control(&self) -> PathBuf {
        self.home.join(".pi/session-control")
    }

    /// A path as people write it, with `~` for the home folder.
    pub fn abbreviate(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(rest) if rest.as_os_str().is_empty() => "~".into(),
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        }
    }
}

pub fn expand(path: &Path, home: &Path) -> PathBuf {
    let path = path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| home.join(rest));
    let mut plain = PathBuf::new();
    for part in path::absolute(&path).unwrap_or(path).components() {
        // After a link, `..` leads somewhere else than its text says.
        if part != path::Component::ParentDir || plain.is_symlink() || plain.ends_with("..") {
            plain.push(part);
        } else {
            plain.pop();
        }
    }
    plain
}

fn path_variable(name: &str, home: &Path) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(|value| expand(Path::new(&value), home))
}
