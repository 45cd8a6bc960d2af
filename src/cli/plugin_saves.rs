//! Tells a person's saves from other changes to a project's plugins, so that `pix plugin dev` can trust them.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::context::Cli;
use crate::base::children::{self, Program};
use crate::base::error::Result;
use crate::base::watch::Watcher;
use crate::base::{files, limits, paths};
use crate::harness::history::backwards::Backwards;
use crate::plugin::trust::content::{self, Change};
use crate::plugin::trust::{self, Project};
use crate::state::session::Session;
use crate::ui;

/// A tool call is among a transcript's last lines while it runs, and for a moment afterwards.
const RECENT_LINES: usize = 6;
const RECENT_TIME: Duration = Duration::from_secs(3);
const GIT_LOOK: Duration = Duration::from_millis(20);

/// A file, and what it holds after a change.
type Key = (PathBuf, Option<Vec<u8>>);

fn key(project: &Project, change: &Change) -> Key {
    (project.root.join(&change.file), change.now.clone())
}

fn trusted(cli: &Cli) -> impl Iterator<Item = Project> {
    trust::in_force(cli.paths()).into_iter().filter(|project| project.copy.is_some())
}

/// The changes made before now, which pix cannot take for a person's saves. It warns of them.
pub fn earlier_changes(cli: &Cli) -> HashSet<Key> {
    let mut found = HashSet::new();
    for project in trusted(cli) {
        // The warning reads the files again. Coming second, it covers every change that is found here.
        found.extend(project.changes().unwrap_or_default().iter().map(|change| key(&project, change)));
        project.require_unchanged(cli.paths()).unwrap_or_else(|problem| ui::warn(&problem.explain()));
    }
    found
}

/// Puts each file that a person saves in the current projects in force, for as long as it is awaited.
pub async fn follow_saves(cli: &Cli, mut declined: HashSet<Key>) -> Result<()> {
    let (paths, mut watcher) = (cli.paths(), Watcher::new());
    // An undo can bring back what git has too, and is a save all the same.
    let mut accepted = HashSet::new();
    loop {
        watcher.watch(
            trusted(cli).flat_map(|project| content::places(&project.root)).chain([trust::file(paths)]),
        );
        watcher.changed().await;
        for project in trusted(cli) {
            let mut saves = Vec::new();
            for change in project.changes().unwrap_or_default() {
                let (file, key) = (project.root.join(".pix").join(&change.file), key(&project, &change));
                if declined.contains(&key) {
                    continue;
                }
                let is_undo = change.now.is_some() && accepted.contains(&key);
                match other_author(cli, &file, is_undo).await? {
                    Some(author) => {
                        let (what, advice) = (change.describe(), "`pix plugin trust` accepts it.");
                        ui::warn(&format!(
                            "{what}, and is not trusted, because {author} may have done that. {advice}"
                        ));
                        declined.insert(key);
                    }
                    None => {
                        declined.retain(|(other, _)| *other != key.0);
                        accepted.extend([(key.0.clone(), change.trusted.clone()), key]);
                        saves.push(change);
                    }
                }
            }
            if !saves.is_empty() {
                trust::accept(paths, &project.root, &saves)?;
            }
        }
    }
}

async fn other_author(cli: &Cli, file: &Path, is_undo: bool) -> Result<Option<String>> {
    let name = file.file_name().unwrap_or_default().as_encoded_bytes();
    let is_at_it = |session: &&Session| {
        session.file.as_ref().is_some_and(|transcript| {
            let is_active = !session.settled || files::age(transcript).is_some_and(|age| age < RECENT_TIME);
            is_active && ends_with_mention(transcript, name).unwrap_or(false)
        })
    };
    let live: Vec<_> = cli.directory.live()?.into_iter().map(|peer| peer.session).collect();
    Ok(match live.iter().find(is_at_it) {
        Some(session) => Some(format!("the session {}", session.label())),
        None => (!is_undo && is_from_git(file).await).then(|| "git".to_owned()),
    })
}

fn ends_with_mention(transcript: &Path, name: &[u8]) -> std::io::Result<bool> {
    let file = File::open(transcript)?;
    let mut lines = Backwards::new(&file, file.metadata()?.len());
    for _ in 0..RECENT_LINES {
        let Some(line) = lines.previous_line()? else { break };
        if [name, b".pix"]
            .iter()
            .any(|part| memchr::memmem::find(line.bytes.unwrap_or_default(), part).is_some())
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// After a pull, a checkout or a merge, the file is as git's index has it. After a save it is not.
async fn is_from_git(file: &Path) -> bool {
    let Some(folder) = file.ancestors().find(|folder| folder.join(".git").exists()) else { return false };
    let git = async |args: &[&str]| {
        let argv = ["git", "--literal-pathspecs", "--no-optional-locks"]
            .iter()
            .chain(args)
            .map(|word| (*word).into());
        let program = Program { argv: argv.collect(), cwd: Some(folder.into()), ..Program::default() };
        children::run(program).await.ok().filter(|output| output.code == 0).map(|output| output.stdout)
    };
    let Some(lock) = git(&["rev-parse", "--git-path", "index.lock"]).await else { return false };
    let lock: PathBuf = folder.join(String::from_utf8_lossy(&lock).trim_end());
    while files::age(&lock).is_some_and(|age| age < limits::LOCK_WAIT) {
        tokio::time::sleep(GIT_LOOK).await;
    }
    let path = paths::real_path(file);
    // Git has seen this very content before, so it may come from `git restore` or a patch.
    if let Some(id) = git(&["hash-object", "--", &path.to_string_lossy()]).await
        && git(&["cat-file", "-e", String::from_utf8_lossy(&id).trim_end()]).await.is_some()
    {
        return true;
    }
    let status =
        git(&["status", "--porcelain", "--ignored", "--untracked-files=all", "--", &path.to_string_lossy()])
            .await;
    // The second letter says how the file differs from the index, unless a merge has left a conflict in it.
    status.is_some_and(|line| matches!(line.get(..2), None | Some([_, b' '] | [b'U', _] | [_, b'U'] | b"AA")))
}
