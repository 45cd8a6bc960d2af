//! Lets pix's calls to a machine share one connection, unless the user's ssh configuration decides that itself.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::base::children::{self, Program};
use crate::base::error::{Context, Result};
use crate::base::files;

/// A socket's path is limited to about 100 bytes, and ssh adds 58 to this folder's.
const LONGEST_SOCKET_FOLDER: usize = 44;

/// For the sockets of shared connections, and the locks of logins.
pub fn folder() -> Result<PathBuf> {
    let name = format!("pix-{}", files::uid());
    let is_plain = |folder: &PathBuf| {
        folder.to_str().is_some_and(|path| path.len() <= LONGEST_SOCKET_FOLDER && !path.contains([' ', '%']))
    };
    let folder =
        Some(env::temp_dir().join(&name)).filter(is_plain).unwrap_or_else(|| Path::new("/tmp").join(name));
    files::private_folder(&folder)?;
    Ok(folder)
}

pub async fn options(machine: &str) -> Result<Vec<String>> {
    let settings = Settings::read(machine, &["-vvv"]).await?;
    if settings.has_control_path {
        return Ok(Vec::new());
    }
    let folder = folder()?;
    if settings.says_none(machine, &folder).await? {
        return Ok(Vec::new());
    }
    let options = [
        "ControlMaster=auto".into(),
        "ControlPersist=120".into(),
        format!("ControlPath={}/%C", folder.display()),
    ];
    Ok(options.into_iter().flat_map(|option| ["-o".into(), option]).collect())
}

/// What `ssh -G` says.
struct Settings {
    has_control_path: bool,
    debug_log: String,
}

impl Settings {
    async fn read(machine: &str, flags: &[&str]) -> Result<Self> {
        let argv = [&["ssh", "-G"], flags, &["--", machine]].concat().into_iter().map(String::from).collect();
        let said = children::run(Program { argv, ..Program::default() }).await;
        let said = said.map_err(|error| error.hint("Install OpenSSH."))?;
        let has_control_path =
            String::from_utf8_lossy(&said.stdout).lines().any(|line| line.starts_with("controlpath "));
        Ok(Self { has_control_path, debug_log: String::from_utf8_lossy(&said.stderr).into_owned() })
    }

    /// `ssh -G` prints `ControlPath none` like no setting at all. But the first value wins, so a path that is set
    /// after all of the user's files shows only if they set nothing.
    async fn says_none(&self, machine: &str, folder: &Path) -> Result<bool> {
        let read = self
            .debug_log
            .lines()
            .filter_map(|line| line.strip_prefix("debug1: Reading configuration data "));
        let read: Vec<_> = read.map(str::trim_end).collect();
        let mentions = |file: &&str| {
            fs::read(file)
                .is_ok_and(|text| String::from_utf8_lossy(&text).to_lowercase().contains("controlpath"))
        };
        if !read.iter().any(mentions) {
            return Ok(false);
        }
        let outermost =
            read.iter().filter(|file| !self.debug_log.contains(&format!("Including file {file} depth")));
        let includes: String = outermost.map(|file| format!("Host *\nInclude \"{file}\"\n")).collect();
        let probe =
            tempfile::NamedTempFile::new_in(folder).context(|| "cannot look at ssh's settings".into())?;
        fs::write(&probe, includes + "Host *\nControlPath /unset\n")
            .context(|| "cannot look at ssh's settings".into())?;
        Ok(!Self::read(machine, &["-F", &probe.path().to_string_lossy()]).await?.has_control_path)
    }
}
