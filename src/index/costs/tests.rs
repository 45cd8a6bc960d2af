//! Which of two accounts' calls count.

use super::account::{Payer, Run};
use super::copies::Copies;
use crate::harness::history::charge::{Charge, Identity};
use crate::state::session::{SessionId, Tokens};

/// A call as an older Codex writes it, so many seconds into its session.
fn event(total: u64, input: u64, second: i64) -> Charge {
    let tokens = Tokens { input, ..Tokens::default() };
    Charge { id: total, identity: Identity::RunningTotal, at: second * 1_000, tokens, ..Charge::default() }
}

fn response(id: u64, input: u64) -> Charge {
    Charge { identity: Identity::Response, ..event(id, input, 9) }
}

/// Each session has its id, its origin's, and its calls. Returns the input that counts for each.
fn counted(sessions: &[(&str, Option<&str>, &[Charge])]) -> Vec<u64> {
    let payer = |(id, origin, _): &(&str, Option<&str>, _)| Payer {
        id: SessionId(id.to_string()),
        origin: origin.map(Into::into),
        started_at: Some(0),
        ..Payer::default()
    };
    let mut payers: Vec<_> = (0..).zip(sessions.iter().map(payer)).collect();
    let (mut copies, mut sums) = (Copies::sort(&mut payers), vec![0; sessions.len()]);
    for (at, payer) in payers {
        let charges = sessions[at as usize].2;
        let counted = copies.counted(&payer, &[Run { model: "m".into(), charges: charges.to_vec() }]);
        let own = charges.iter().zip(counted).filter(|(_, counts)| *counts);
        sums[at as usize] = own.map(|(call, _)| call.tokens.input).sum();
    }
    sums
}

#[test]
fn a_replay_counts_for_the_ancestor_and_equal_work_of_siblings_for_each() {
    let (first, second, third) = (event(10, 10, 0), event(30, 20, 0), event(35, 5, 0));
    let sums = counted(&[
        ("a-grandchild", Some("child"), &[first, second, third, event(36, 1, 0)]),
        ("child", Some("parent"), &[first, second, third]),
        ("sibling", Some("parent"), &[first, second, third]),
        ("parent", None, &[first, first, second]),
        ("stranger", None, &[first]),
    ]);
    assert_eq!(sums, [1, 5, 5, 30, 10]);
}

#[test]
fn a_replay_of_a_missing_parent_counts_once() {
    let (one, two) = ([event(10, 10, 2), event(15, 5, 4)], [event(10, 10, 2), event(13, 3, 4)]);
    assert_eq!(counted(&[("one", Some("gone"), &one), ("two", Some("gone"), &two)]), [15, 3]);
}

#[test]
fn a_replay_without_the_ids_that_its_parent_has_is_still_a_copy() {
    let child = [event(10, 10, 0), response(2, 10)];
    assert_eq!(counted(&[("child", Some("parent"), &child), ("parent", None, &[response(1, 10)])]), [10, 10]);
}

#[test]
fn a_response_counts_by_its_fullest_row_and_a_circle_of_forks_ends() {
    let rows = [response(1, 3), response(1, 8), response(1, 5)];
    assert_eq!(counted(&[("a", Some("b"), &rows), ("b", Some("a"), &rows[..2])]), [8, 0]);
}
