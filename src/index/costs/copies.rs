//! Tells the calls that were paid for from the copies that forks, subagents and moved files have of them.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::account::{self, AccountId, Payer, Run};
use crate::harness::history::charge::{Charge, Identity};

/// Forks of forks, further back than which nothing is looked for.
const MOST_ANCESTORS: usize = 64;

/// Gets accounts in the order of `Copies::sort`, and remembers their calls.
#[derive(Default)]
pub struct Copies {
    /// By the hash of a session's id: those of its ancestors', and how many accounts it has.
    sessions: HashMap<u64, (Vec<u64>, usize)>,
    ancestors: HashSet<u64>,
    has_forks: bool,
    accounts_seen: u32,
    /// By a response's id: the number of the account that counts it, and the place of its fullest row there.
    responses: HashMap<u64, (u32, u32)>,
    /// The id of an entry, by its `likeness`.
    entries: HashMap<u64, u64>,
    /// Pairs of a session and a hash of one of its calls.
    of_session: HashSet<(u64, u64)>,
}

/// Two accounts can have copies of each other's calls only if a chain of shared marks leads from one to the other.
pub fn marks(payer: &Payer, runs: &[Run]) -> Vec<u32> {
    let of_call = |(_, call): (_, &Charge)| match call.identity {
        Identity::Response => Some(call.id),
        Identity::Entry => Some(likeness(call)),
        Identity::RunningTotal => None,
    };
    let sessions = [payer.id.as_str()].into_iter().chain(payer.ancestors()).map(hash);
    sessions.chain(account::calls_in(runs).filter_map(of_call)).map(|mark| mark as u32).collect()
}

fn hash(session: &str) -> u64 {
    xxh3_64(session.as_bytes())
}

fn likeness(call: &Charge) -> u64 {
    let parts = [call.tokens.hash(), call.cost.map_or(0, f64::to_bits)];
    xxh3_64_with_seed(parts.map(u64::to_le_bytes).as_flattened(), call.at.cast_unsigned())
}

impl Copies {
    /// Puts each account before those that may have copied it. A call belongs to the first that has it.
    pub fn sort(accounts: &mut [(AccountId, Payer)]) -> Self {
        let mut copies = Self::default();
        for (_, payer) in accounts.iter() {
            let (ancestors, count) = copies.sessions.entry(hash(payer.id.as_str())).or_default();
            ancestors.extend(payer.ancestors().map(hash));
            *count += 1;
            copies.ancestors.extend(payer.ancestors().map(hash));
            copies.has_forks |= payer.is_fork;
        }
        accounts.sort_by_cached_key(|(account, payer)| {
            let depth = copies.ancestors_of(hash(payer.id.as_str())).len().max(payer.is_fork.into());
            (depth, payer.started_at, payer.updated_at, payer.id.clone(), *account)
        });
        copies
    }

    /// Also those that no account is known of.
    fn ancestors_of(&self, session: u64) -> Vec<u64> {
        let (mut found, mut at) = (vec![session], 0);
        while let Some(known) = found.get(at).filter(|_| at < MOST_ANCESTORS).map(|id| self.sessions.get(id))
        {
            for ancestor in known.into_iter().flat_map(|(ancestors, _)| ancestors) {
                found.extend((!found.contains(ancestor)).then_some(ancestor));
            }
            at += 1;
        }
        found.split_off(1)
    }

    /// For each of the account's calls, whether it counts.
    pub fn counted(&mut self, payer: &Payer, runs: &[Run]) -> Vec<bool> {
        let calls: Vec<_> = account::calls_in(runs).map(|(_, call)| call).collect();
        self.accounts_seen += 1;
        let (account, session) = (self.accounts_seen, hash(payer.id.as_str()));
        let ancestors = self.ancestors_of(session);
        let missing: Vec<_> = ancestors.iter().filter(|id| !self.sessions.contains_key(id)).collect();
        let mut counted = vec![true; calls.len()];
        for (at, call) in calls.iter().enumerate() {
            counted[at] = match call.identity {
                Identity::Response => {
                    let (owner, fullest) = self.responses.entry(call.id).or_insert((account, at as u32));
                    // A response's later rows may have more of its usage.
                    if *owner == account && call.amount() > calls[*fullest as usize].amount() {
                        counted[std::mem::replace(fullest, at as u32) as usize] = false;
                    }
                    (*owner, *fullest) == (account, at as u32)
                }
                Identity::Entry => !self.has_entry(payer, session, call),
                Identity::RunningTotal => {
                    let is_replayed = |ancestor: &u64| {
                        [call.id, !call.tokens.hash()]
                            .iter()
                            .any(|key| self.of_session.contains(&(*ancestor, *key)))
                    };
                    let is_own =
                        !ancestors.iter().any(is_replayed) && self.of_session.insert((session, call.id));
                    // Where the file that they replay is missing, the first fork stands in for it.
                    self.of_session.extend(missing.iter().map(|ancestor| (**ancestor, call.id)));
                    is_own
                }
            };
        }
        self.remember(session, &calls);
        counted
    }

    fn has_entry(&self, payer: &Payer, session: u64, call: &Charge) -> bool {
        // Pi makes up new ids each time that it migrates format 1, so they cannot always be compared.
        let is_same =
            |id: &u64| *id == call.id || *id == 0 || call.id == 0 || Some(call.at) < payer.started_at;
        let likeness = likeness(call);
        self.of_session.contains(&(session, likeness))
            || (payer.is_fork && self.entries.get(&likeness).is_some_and(is_same))
    }

    /// Only what a later account can ask for, as most histories have few forks.
    fn remember(&mut self, session: u64, calls: &[&Charge]) {
        let has_more_accounts = self.sessions.get(&session).is_some_and(|(_, count)| *count > 1);
        let is_ancestor = self.ancestors.contains(&session);
        for call in calls {
            match call.identity {
                // A replay of it has neither its id nor its running total, and is known by its tokens alone. The `!`
                // keeps that hash apart from a running total's, which is the same for a session's first call.
                Identity::Response if is_ancestor => {
                    _ = self.of_session.insert((session, !call.tokens.hash()))
                }
                Identity::Entry => {
                    self.of_session.extend(has_more_accounts.then(|| (session, likeness(call))));
                    self.entries.extend(self.has_forks.then(|| (likeness(call), call.id)));
                }
                _ => {}
            }
        }
    }
}
