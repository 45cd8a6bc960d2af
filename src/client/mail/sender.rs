//! From what a caller asks for to a message or a job: the default mode, the count of hops, and waking.

use serde::Deserialize;

use super::letter::{Draft, Letter};
use crate::base::duration::Span;
use crate::base::error::Result;
use crate::base::limits;
use crate::client::launch::{Plan, wake};
use crate::client::sessions::catalog::Catalog;
use crate::client::wait::Observer;
use crate::state::live::{Address, Peer};
use crate::state::mail::{Message, MessageId, Mode};
use crate::state::session::SessionId;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    mode: Option<Mode>,
    wait: bool,
    pub timeout: Option<Span>,
    anonymous: bool,
    pub queue: bool,
    wake: bool,
    id: Option<MessageId>,
    expires: Option<Span>,
    is_hop: Option<bool>,
}

pub struct Sender<'a, Amend> {
    pub catalog: Catalog,
    pub max_hops: Option<u32>,
    /// Lets plugins add to the launch of a session that is woken.
    pub amend: Amend,
    pub observer: Observer<'a>,
}

impl<Amend: AsyncFn(Plan) -> Result<Plan>> Sender<'_, Amend> {
    pub async fn send(&self, address: Address, text: String, options: Options) -> Result<Message> {
        let directory = &self.catalog.directory;
        let (from, hops) = directory.sender()?.unzip();
        let draft = Draft {
            text,
            mode: options.mode.unwrap_or(if options.wait { Mode::FollowUp } else { Mode::Steer }),
            from: from.filter(|_| !options.anonymous),
            id: options.id,
            hops: options.is_hop.unwrap_or(true).then(|| self.next_hop(hops)).transpose()?,
            expires: options.expires.map(|span| span.0),
            may_queue: options.queue || options.wake,
        };
        let session = address.session().id.clone();
        let wake = async || if options.wake { self.wake(&session).await } else { Ok(()) };
        let letter = Letter::new(&directory.paths, address, draft)?;
        match options.wait {
            true => letter.send_and_wait(wake, &self.observer).await,
            false => letter.send(wake).await,
        }
    }

    /// The running session that is to take a job, and the job's count of hops.
    pub async fn reach(&self, target: &str, may_wake: bool) -> Result<(Peer, u32)> {
        let hops = self.next_hop(self.catalog.directory.sender()?.map(|(_, hops)| hops))?;
        if may_wake && let Address::Closed(session) = self.catalog.address(target).await? {
            let what = format!("{} to start", session.label());
            tokio::select! {
                woken = self.wake(&session.id) => woken?,
                error = self.observer.times_out(&what) => return Err(error),
            }
            return Ok((self.catalog.resolve_live(session.id.as_str()).await?, hops));
        }
        Ok((self.catalog.resolve_live(target).await?, hops))
    }

    async fn wake(&self, session: &SessionId) -> Result<()> {
        wake::wake(&self.catalog, session, Plan::default(), &self.amend).await
    }

    /// `so_far` is the calling session's count, and a plain shell has none.
    fn next_hop(&self, so_far: Option<u32>) -> Result<u32> {
        let hops = so_far.map_or(0, |hops| hops.saturating_add(1));
        limits::check_hops(hops, self.max_hops).map(|()| hops)
    }
}
