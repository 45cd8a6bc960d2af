//! Finds the session that a target names: among the running ones first, and then in the index.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::catalog::{Catalog, Need};
use super::{prices, target};
use crate::base::error::{Error, Kind, Result};
use crate::harness::{self, installed};
use crate::index::costs::sum::Pricer;
use crate::index::sessions::Listed;
use crate::state::live::{Address, Peer};
use crate::state::session::{Harness, Session};
use crate::state::{db, labels};

impl Catalog {
    /// A session to message or control. A running one is found without the index. Among closed ones Pi's come
    /// first, so that a name keeps its meaning when another harness is installed.
    pub async fn address(&self, target: &str) -> Result<Address> {
        self.or_by_label(target, async |target| self.address_of_session(target).await).await
    }

    /// Where no session goes by the target, it may be a delegation's label.
    async fn or_by_label(
        &self,
        target: &str,
        find: impl AsyncFn(&str) -> Result<Address>,
    ) -> Result<Address> {
        let unknown = match find(target).await {
            Err(error) if target::is_unknown(&error) && self.directory.paths.state_db().exists() => error,
            outcome => return outcome,
        };
        let caller = self.directory.caller.as_ref().map(|caller| &caller.id);
        let Ok(db) = db::open(&self.directory.paths) else { return Err(unknown) };
        match labels::find(&db, target, caller)? {
            Some(named) if labels::is_unbegun(&db, &named.id)? => Err(unknown.hint(format!(
                "The delegation {target} has not begun yet. `pix discard {target}` drops it."
            ))),
            Some(named) if named.session.as_str() != target => find(named.session.as_str()).await,
            _ => Err(unknown),
        }
    }

    async fn address_of_session(&self, target: &str) -> Result<Address> {
        match self.find(target, Some(vec![Harness::DEFAULT])).await {
            Err(unknown) if unknown.kind == Kind::Target => match self.find(target, None).await {
                Ok(other) => {
                    installed::require(&self.directory.paths, other.session().harness).map(|()| other)
                }
                Err(error) if target::is_unknown(&error) => Err(unknown),
                Err(ambiguous) => Err(ambiguous),
            },
            found => found,
        }
    }

    /// A session of any harness.
    pub async fn resolve(&self, target: &str) -> Result<Session> {
        self.resolve_among(target, None).await
    }

    pub(super) async fn resolve_among(&self, target: &str, only: Option<Vec<Harness>>) -> Result<Session> {
        let find = async |target: &str| self.find(target, only.clone()).await;
        Ok(self.or_by_label(target, find).await?.session().clone())
    }

    async fn find(&self, target: &str, only: Option<Vec<Harness>>) -> Result<Address> {
        if let Some(peer) = self.directory.find(target)? {
            return Ok(Address::Running(peer));
        }
        let harnesses = only.clone().unwrap_or_else(|| installed::all(&self.directory.paths));
        let (mut found, others) = self.find_closed(target, harnesses).await?;
        // `--harness` lists the sessions of one that is not installed, and their ids should work too.
        if found.is_err() && only.is_none() && !others.is_empty() {
            found = self.find_closed(target, others).await?.0.or(found);
        }
        match found {
            Ok(session) => Ok(Address::Closed(session)),
            // A session that started between the two lookups is in neither result, so look at the running ones again.
            Err(error) => self.directory.find(target)?.map(Address::Running).ok_or(error),
        }
    }

    pub async fn resolve_live(&self, target: &str) -> Result<Peer> {
        match self.address(target).await? {
            Address::Running(peer) => Ok(peer),
            Address::Closed(session) => Err(Error::target(format!("{} is closed", session.label()))
                .hint(format!("`pix resume {}` opens it.", session.short_id))),
        }
    }

    /// Also returns the other harnesses that the index has read.
    async fn find_closed(
        &self,
        target: &str,
        harnesses: Vec<Harness>,
    ) -> Result<(Result<Session>, Vec<Harness>)> {
        let others: Vec<_> = harness::ids().filter(|other| !harnesses.contains(other)).collect();
        let (target, directory, configured) =
            (target.to_owned(), self.directory.clone(), self.configured_prices.clone());
        self.ask(Need { harnesses, ..Need::default() }, move |all| {
            let mut listed = all
                .closed(|session| session.name.is_some() || target::may_name(&target, session), usize::MAX)?;
            drop_predecessors(&mut listed, &target);
            let closed: Vec<_> = listed.iter().map(|listed| &listed.session).collect();
            let advice = if all.live.is_empty() && all.closed(|_| true, 1)?.is_empty() {
                directory.how_to_get_one()
            } else {
                "`pix sessions` lists them."
            };
            let unknown = || {
                target::unknown(
                    &target,
                    &all.live.iter().chain(closed.iter().copied()).collect::<Vec<_>>(),
                    advice,
                )
            };
            let found =
                match target::find(&target, &closed, all.paths).and_then(|found| found.ok_or_else(unknown)) {
                    Ok(at) => {
                        let catalogue = closed[at].estimated.then(|| prices::cached(all.paths)).flatten();
                        let prices = prices::all(all.paths, catalogue.unwrap_or_default(), &configured);
                        Ok(all.index.priced(listed.swap_remove(at), &mut Pricer::new(&prices))?)
                    }
                    Err(error) => Err(error),
                };
            Ok((
                found,
                others.iter().copied().filter(|other| all.index.has_read(*other).unwrap_or(false)).collect(),
            ))
        })
        .await
    }
}

/// Where clearing a session passes its name on, that name means the newest of the sessions in one folder.
fn drop_predecessors(listed: &mut Vec<Listed>, target: &str) {
    let line_of = |session: &Session| {
        let name = session.name.clone().filter(|name| name.to_lowercase() == target.to_lowercase())?;
        harness::traits(session.harness)
            .passes_name_on
            .then(|| (session.harness.id(), name, session.cwd.clone()))
    };
    listed.sort_by_key(|listed| Reverse(listed.session.updated_at));
    let mut seen = HashSet::new();
    listed.retain(|listed| line_of(&listed.session).is_none_or(|line| seen.insert(line)));
}
