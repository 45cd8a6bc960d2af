//! The running sessions, found without the index. `catalog` adds the closed ones.

pub mod background;
pub mod catalog;
pub mod filter;
mod history;
mod keeping;
pub mod prices;
mod resolve;
mod target;

use std::env;
use std::process::Command;

use serde::{Deserialize, Serialize};

pub use self::target::{exact_target, is_unknown, short_id};
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::harness::{self, installed};
use crate::state::live::{self, Address, Peer, record};
use crate::state::session::{Session, SessionId};

const SESSION_VARIABLE: &str = "PI_SESSION_ID";
const PID_VARIABLE: &str = "PIX_PI_PID";

/// The session on whose behalf pix runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Caller {
    pub id: SessionId,
    pub pid: Option<u32>,
}

impl Caller {
    /// The session, in whichever process runs it.
    pub fn of(id: SessionId) -> Self {
        Self { id, pid: None }
    }

    pub fn from_env(paths: &Paths) -> Option<Self> {
        if let Some(id) = env::var(SESSION_VARIABLE).ok().filter(|id| !id.is_empty()) {
            return Some(Self {
                id: SessionId(id),
                pid: env::var(PID_VARIABLE).ok().and_then(|pid| pid.parse().ok()),
            });
        }
        let of = |harness| {
            harness::program_of(harness)?.caller(paths, None).filter(|_| installed::is_on(paths, harness))
        };
        harness::ids().find_map(of).map(Self::of)
    }

    /// Makes another pix run for this caller, whatever its harness.
    pub fn pass_on(caller: Option<&Self>, command: &mut Command) {
        command.env_remove(SESSION_VARIABLE).env_remove(PID_VARIABLE);
        command.envs(caller.map(|caller| (SESSION_VARIABLE, caller.id.as_str())));
        command.envs(caller.and_then(|caller| Some((PID_VARIABLE, caller.pid?.to_string()))));
    }

    pub fn is(&self, session: &Session) -> bool {
        self.id == session.id && (self.pid.is_none() || session.pid.is_none() || self.pid == session.pid)
    }
}

/// For a session that tries to approve something.
pub fn only_a_person(action: &str) -> Error {
    Error::failed(format!("only a person can {action}, and this runs for a session"))
        .hint("Tell the user. They can do it on the board, in a terminal of their own, or with /pix in Pi.")
}

#[derive(Clone, Debug)]
pub struct Directory {
    pub paths: Paths,
    pub caller: Option<Caller>,
}

impl Directory {
    /// The most recently active first.
    pub fn live(&self) -> Result<Vec<Peer>> {
        let mut peers = live::discover(&self.paths)?;
        peers.sort_by_cached_key(|peer| std::cmp::Reverse(peer.session.updated_at));
        let short_ids = target::short_ids(&peers.iter().map(|peer| &peer.session).collect::<Vec<_>>());
        for (peer, short_id) in peers.iter_mut().zip(short_ids) {
            peer.session.short_id = short_id;
        }
        Ok(peers)
    }

    pub fn current(&self) -> Result<Option<Peer>> {
        let Some(caller) = &self.caller else { return Ok(None) };
        Ok(self.live()?.into_iter().find(|peer| caller.is(&peer.session)))
    }

    /// The calling session, even if pix knows no more of it than its id, and the hops that led to its work.
    pub fn sender(&self) -> Result<Option<(Session, u32)>> {
        let Some(caller) = &self.caller else { return Ok(None) };
        Ok(Some(match self.address_of(caller)? {
            Address::Running(peer) => (peer.session, peer.pi.hops),
            Address::Closed(session) => (session, 0),
        }))
    }

    /// By id alone, and so without the index. The pid only says which Pi is preferred.
    pub fn address_of(&self, wanted: &Caller) -> Result<Address> {
        let mut peers = self.live()?;
        peers.retain(|peer| peer.session.id == wanted.id);
        let preferred = peers.iter().position(|peer| wanted.is(&peer.session)).unwrap_or(0);
        let restarting =
            || record::find(&self.paths.live(), |record| record.session.id == wanted.id).map(live::hosted);
        let closed = || {
            let short_id = short_id(wanted.id.as_str()).to_owned();
            Address::Closed(Session { id: wanted.id.clone(), short_id, ..Session::default() })
        };
        Ok(peers.into_iter().nth(preferred).or_else(restarting).map_or_else(closed, Address::Running))
    }

    /// Among the running sessions.
    pub fn find(&self, target: &str) -> Result<Option<Peer>> {
        if target == "." {
            return self.current()?.map(Some).ok_or_else(|| {
                Error::target("`.` is the calling session, and this is not running inside one that pix knows")
                    .hint("Name the session instead. `pix sessions` lists them.")
            });
        }
        let pick = |mut peers: Vec<Peer>| {
            let sessions: Vec<_> = peers.iter().map(|peer| &peer.session).collect();
            Ok(target::find(target, &sessions, &self.paths)?.map(|index| peers.swap_remove(index)))
        };
        match pick(self.live()?)? {
            None => pick(record::restarting(&self.paths.live()).into_iter().map(live::hosted).collect()),
            found => Ok(found),
        }
    }

    pub fn how_to_get_one(&self) -> &'static str {
        match self.paths.bridge().exists() {
            true => "Start `pi`. One that was running before `pix install` needs a /reload.",
            false => "Run `pix install`, then start `pi` or /reload it.",
        }
    }
}
