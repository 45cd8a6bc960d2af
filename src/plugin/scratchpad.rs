//! A private temporary folder for each session.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::base::error::{Context, Error, Result};
use crate::base::files;
use crate::state::session::SessionId;

pub fn make(temp: &Path, session: Option<&SessionId>) -> Result<PathBuf> {
    // In a shared /tmp another user could make this folder first, so its owner and mode are checked.
    let own = temp.join(format!("pix-{}", files::uid()));
    let made = files::make_folder(&own);
    let metadata =
        fs::symlink_metadata(&own).or_else(|cause| made.and(Err(Error::failed(cause.to_string()))))?;
    if let Some(problem) =
        if metadata.is_symlink() { Some("it is a link") } else { files::exposure(&metadata) }
    {
        return Err(Error::failed(format!("refusing to use {}: {problem}", own.display()))
            .hint("Remove it, or set TMPDIR to a folder of yours."));
    }
    fs::set_permissions(&own, Permissions::from_mode(0o700))
        .context(|| format!("cannot protect {}", own.display()))?;
    let name =
        session.map_or_else(|| "shell".into(), |id| format!("session-{}", id.as_str().replace('/', "_")));
    let folder = own.join(name);
    files::make_folder(&folder).map(|()| folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_folder_that_nobody_else_can_write_is_used() {
        let temp = tempfile::tempdir().unwrap();
        let own = temp.path().join(format!("pix-{}", files::uid()));
        let refusal = || make(temp.path(), None).unwrap_err().message;
        std::os::unix::fs::symlink(temp.path(), &own).unwrap();
        assert!(refusal().ends_with("it is a link"));
        fs::remove_file(&own).unwrap();
        fs::write(&own, "").unwrap();
        assert!(refusal().ends_with("it is not a folder"));
        fs::remove_file(&own).unwrap();
        fs::create_dir(&own).unwrap();
        fs::set_permissions(&own, Permissions::from_mode(0o777)).unwrap();
        assert!(refusal().ends_with("other users may write to it"));

        fs::set_permissions(&own, Permissions::from_mode(0o755)).unwrap();
        assert_eq!(make(temp.path(), Some(&SessionId("../x".into()))).unwrap(), own.join("session-.._x"));
        assert_eq!(own.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}
