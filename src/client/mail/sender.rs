//! From what a caller asks for to a message or a job: the default mode, the count of hops, and waking.

use std::cell::Cell;

use serde::Deserialize;

use super::outgoing::{Draft, OutgoingMessage};
use crate::base::duration::Span;
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::client::budget;
use crate::client::launch::{Plan, Plugins, once, wake};
use crate::client::sessions::catalog::Catalog;
use crate::client::wait::Observer;
use crate::harness;
use crate::harness::capability::Capability;
use crate::state::ledger::{AccountId, Ledger};
use crate::state::live::{Address, Peer};
use crate::state::mail::store::MailStore;
use crate::state::mail::{Message, MessageId, Mode, oversized};
use crate::state::session::{Session, SessionId};
use crate::state::session_state::State;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    mode: Option<Mode>,
    wait: bool,
    pub timeout: Option<Span>,
    anonymous: bool,
    pub queue: bool,
    wake: bool,
    pub id: Option<MessageId>,
    expires: Option<Span>,
    is_hop: Option<bool>,
    hops: Option<u32>,
}

/// An agent that pix does not know as a session, and whose messages must not loop for ever either.
pub struct UnhostedAgent {
    hops: u32,
    pub has_sent: Cell<bool>,
}

impl UnhostedAgent {
    pub fn after(hops: u32) -> Self {
        Self { hops, has_sent: Cell::new(false) }
    }
}

pub struct Sender<'a> {
    pub unhosted_agent: Option<&'a UnhostedAgent>,
    pub catalog: Catalog,
    pub max_hops: Option<u32>,
    /// The caller is a user's own Lua, which can pass `is_hop = false`.
    pub can_be_exempt: bool,
    /// For the launch of a session that is woken.
    pub plugins: &'a dyn Plugins,
    pub observer: Observer<'a>,
}

impl Sender<'_> {
    pub async fn send(&self, address: Address, text: String, options: Options) -> Result<Message> {
        let directory = &self.catalog.directory;
        let (from, hops_so_far) = directory.sender()?.unzip();
        let hops = match (options.hops, options.is_hop) {
            (None, None | Some(true)) => {
                Some(self.next_hop(hops_so_far).map_err(|error| self.with_remedy(error))?)
            }
            (given, _) => given,
        };
        let id = match (&address, budget::script_account()) {
            (Address::Running(peer), payer) if !peer.has_host => {
                if let Some(payer) = payer
                    && Ledger(&MailStore::open(&directory.paths)?.db).check(&payer)?.is_some()
                {
                    let message =
                        format!("no budget can stop {}, because it runs without pix", peer.session.label());
                    return Err(Error::failed(message).hint("Load pix there, or leave the budget out."));
                }
                options.id
            }
            (_, Some(payer)) => Some(self.charge_to(&payer, options.id, address.session())?),
            (_, None) => options.id,
        };
        let draft = Draft {
            text,
            mode: options.mode.unwrap_or(if options.wait { Mode::FollowUp } else { Mode::Steer }),
            from: from.filter(|_| !options.anonymous),
            id,
            hops,
            expires: options.expires.map(|span| span.0),
            may_queue: options.queue || options.wake,
        };
        let session = address.session().id.clone();
        if address.session().budget.is_some() {
            address.session().require_countable()?;
        }
        if !options.wait
            && address.session().budget.as_ref().is_some_and(|budget| budget.spent >= budget.limit)
        {
            let label = address.session().label();
            (self.observer.note)(&format!(
                "{label} is out of budget, so the message waits until that is raised."
            ));
        }
        let wake = options.wake.then_some(async || self.wake(&session).await);
        let outgoing = OutgoingMessage::new(&directory.paths, address, draft)?;
        let file = outgoing.file();
        file.iter().for_each(|file| (self.observer.note)(&oversized::notice(file)));
        let sent = match options.wait {
            true => outgoing.send_and_wait(wake, &self.observer).await,
            false => outgoing.send(wake).await,
        };
        sent.map(|message| Message { file, ..message })
    }

    /// The running session that is to take a job, and the job's count of hops.
    pub async fn reach(&self, target: &str, may_wake: bool) -> Result<(Peer, u32)> {
        let hops = self.next_hop(self.catalog.directory.sender()?.map(|(_, hops)| hops))?;
        if may_wake && let Some(session) = self.closed(target).await? {
            harness::require(&session, Capability::Rpc)?;
            let what = format!("{} to start", session.label());
            tokio::select! {
                woken = self.wake(&session.id) => woken?,
                error = self.observer.times_out(&what) => return Err(error),
            }
            return Ok((self.catalog.resolve_live(session.id.as_str()).await?, hops));
        }
        Ok((self.catalog.resolve_live(target).await?, hops))
    }

    async fn closed(&self, target: &str) -> Result<Option<Session>> {
        let session = match self.catalog.address(target).await? {
            Address::Running(peer) if !peer.has_host => return Ok(None),
            address => address.session().clone(),
        };
        let now = once::after_stop(&self.catalog.directory.paths, &session).await?;
        Ok((now.state != State::Running).then_some(session))
    }

    /// Makes a script pay for the work that its message causes. Returns the message's id.
    fn charge_to(&self, payer: &AccountId, id: Option<MessageId>, to: &Session) -> Result<MessageId> {
        let (store, id) =
            (MailStore::open(&self.catalog.directory.paths)?, id.unwrap_or_else(MessageId::random));
        let ledger = Ledger(&store.db);
        // A message that was sent before costs nothing more.
        if store.get(&id)?.is_none() {
            ledger.check_for(payer, to)?;
            ledger.name_payer(&id, payer)?;
        }
        Ok(id)
    }

    async fn wake(&self, session: &SessionId) -> Result<()> {
        wake::wake(&self.catalog, session, Plan::default(), self.plugins, self.observer.note).await
    }

    fn with_remedy(&self, refusal: Error) -> Error {
        match self.can_be_exempt {
            true => {
                refusal.and_hint("For a message that cannot start a loop, pass `is_hop = false` to pix.send.")
            }
            false => refusal,
        }
    }

    /// `so_far` is the calling session's count, and a plain shell has none.
    fn next_hop(&self, so_far: Option<u32>) -> Result<u32> {
        // A caller without a host, such as `claude -p`, counts as one too.
        let unhosted_agent =
            self.unhosted_agent.filter(|_| !matches!(self.catalog.directory.current(), Ok(Some(_))));
        let hops = unhosted_agent
            .map(|unhosted_agent| unhosted_agent.hops)
            .or(so_far)
            .map_or(0, |hops| hops.saturating_add(1));
        limits::check_hops(hops, self.max_hops)?;
        unhosted_agent.inspect(|unhosted_agent| unhosted_agent.has_sent.set(true));
        Ok(hops)
    }
}
