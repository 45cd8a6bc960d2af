//! What is particular to a coding agent. Each harness has a private folder here, and the rest of pix sees only the
//! `Adapter` that it declares.

pub mod adapter;
pub mod capability;
mod claude;
mod codex;
pub mod config_folder;
pub mod endpoint;
pub mod flags;
pub mod history;
pub mod hooks;
pub mod installed;
pub mod keys;
pub mod launcher;
pub mod live;
mod pi;
pub mod prompts;
pub mod replay;
pub mod setup;
pub mod skill;
#[cfg(test)]
mod tests;
pub mod tool_limits;
pub mod wire;

use std::path::PathBuf;

use self::adapter::{Adapter, Traits};
use self::capability::{Capability, Support};
use self::history::format::{Format, Unreadable};
use self::launcher::Models;
use self::live::Program;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::text;
use crate::state::mail::{MessageId, oversized};
use crate::state::session::{Harness, Session, SessionId};

pub static ALL: &[&Adapter] = &[&pi::ADAPTER, &claude::ADAPTER, &codex::ADAPTER];

pub fn ids() -> impl Iterator<Item = Harness> {
    ALL.iter().map(|adapter| adapter.id)
}

fn find(harness: Harness) -> Option<&'static Adapter> {
    ALL.iter().copied().find(|adapter| adapter.id == harness)
}

pub fn of(harness: Harness) -> Result<&'static Adapter> {
    find(harness).ok_or_else(|| {
        let known = ids().map(Harness::id).collect::<Vec<_>>().join(", ");
        Error::usage(format!("this pix does not know the harness `{}`", text::one_line(harness.id())))
            .hint(format!("It knows {known}."))
    })
}

/// What to call it in a sentence.
pub fn title(harness: Harness) -> &'static str {
    find(harness).map_or(harness.id(), |adapter| adapter.title)
}

pub fn traits(harness: Harness) -> Traits {
    find(harness).map_or(Traits::USUAL, |adapter| adapter.traits)
}

pub fn format_of(harness: Harness) -> &'static dyn Format {
    find(harness).map_or(&Unreadable, |adapter| adapter.format)
}

/// None unless its sessions have attendants.
pub fn program_of(harness: Harness) -> Option<&'static dyn Program> {
    find(harness)?.program
}

/// The catalogue that models are checked against, and that prices are estimated from.
pub fn models() -> Result<&'static dyn Models> {
    of(Harness::DEFAULT)?.models.ok_or_else(|| Error::failed("no harness lists its models"))
}

/// The file for a message that is too large for the harness. None for one that it takes as it is.
pub fn file_for(
    paths: &Paths,
    harness: Harness,
    session: &SessionId,
    id: &MessageId,
    text: &str,
) -> Option<PathBuf> {
    (!(traits(harness).takes_inline)(text)).then(|| oversized::file_for(paths, session, id))
}

/// The program and arguments that open a closed session again, in the config folder that it belongs to.
pub fn resume_command(paths: &Paths, session: &Session) -> Result<Vec<String>> {
    let adapter = of(session.harness)?;
    let folder = adapter.traits.folder.zip(session.file.as_deref());
    let prefix = match folder.and_then(|(folder, file)| folder.variable_for(paths, file)) {
        Some((name, Some(value))) => vec!["env".into(), format!("{name}={}", value.display())],
        Some((name, None)) => vec!["env".into(), "-u".into(), name.into()],
        None => Vec::new(),
    };
    Ok([prefix, adapter.format.resume_command(session)].concat())
}

pub fn can(harness: Harness, capability: Capability) -> bool {
    find(harness).is_some_and(|adapter| adapter.can(capability))
}

/// Fails for a command that the session's harness cannot serve.
pub fn require(session: &Session, capability: Capability) -> Result<()> {
    let adapter = of(session.harness)?;
    let hint = match adapter.support(capability) {
        Some(Support::Yes | Support::Partly(_)) => return Ok(()),
        Some(Support::No(instead)) => instead.to_owned(),
        None => format!(
            "`pix delegate --from {} TASK` goes on from it in {}.",
            session.short_id,
            title(Harness::DEFAULT)
        ),
    };
    let able: Vec<_> = ALL.iter().filter(|other| other.can(capability)).map(|other| other.title).collect();
    let (label, title, able) = (session.label(), adapter.title, able.join(" or "));
    Err(Error::failed(format!("{label} is a {title} session, and only a {able} session can do that"))
        .hint(hint))
}
