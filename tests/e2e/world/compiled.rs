//! Shares Pi's compiled extensions among worlds, since compiling the bridge takes longer than most tests.
//! Pi checks each file against its source, so one that is outdated or misnamed only costs that time.

use std::fs;
use std::path::{Path, PathBuf};

const HOME: &str = "<the world's home>";

fn shared() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled")
}

fn files(folder: &Path) -> impl Iterator<Item = (String, String)> {
    let read = |entry: fs::DirEntry| {
        Some((entry.file_name().into_string().ok()?, fs::read_to_string(entry.path()).ok()?))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(read)
}

/// A file's name has a digest of its source's path, which for the bridge differs in each world.
pub fn lend(cache: &Path, home: &Path) {
    fs::create_dir_all(cache).unwrap();
    for (mut name, code) in files(&shared()) {
        if let Some(module) = name.strip_prefix("pix-") {
            let digest = md5::compute(format!("{}/.pi/agent/extensions/pix/{module}.ts", home.display()));
            name = format!("{name}.{}.mjs", &format!("{digest:x}")[..8]);
        }
        fs::write(cache.join(name), code.replace(HOME, home.to_str().unwrap())).unwrap();
    }
}

pub fn keep(cache: &Path, home: &Path) {
    fs::create_dir_all(shared()).unwrap();
    for (name, code) in
        files(cache).filter(|(name, _)| name.starts_with("pix-") || name.starts_with("extensions-"))
    {
        let kept = if name.starts_with("pix-") { name.split('.').next().unwrap() } else { &name };
        let whole = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        fs::write(&whole, code.replace(home.to_str().unwrap(), HOME)).unwrap();
        whole.persist(shared().join(kept)).unwrap();
    }
}
