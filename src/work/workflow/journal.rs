//! Matches the steps of a script with those that an earlier attempt recorded. It does no I/O.

use std::collections::{BTreeSet, HashMap};

use uuid::Builder;
use xxhash_rust::xxh3::xxh3_128;

use crate::state::workflow::{Place, Step};

pub struct Journal {
    run: String,
    /// The recorded steps that this attempt has not come to, by their parent and name, in order.
    ahead: HashMap<(Option<String>, String), Vec<Step>>,
    /// The steps in which parallel branches use the same names, so that a name alone does not tell them apart.
    with_shared_names: BTreeSet<Option<String>>,
    count: usize,
    /// How often each id has been asked for in this attempt.
    asked: HashMap<String, usize>,
}

impl Journal {
    pub fn new(run: &str, recorded: Vec<Step>) -> Self {
        let (mut ahead, count) = (HashMap::<_, Vec<Step>>::new(), recorded.len());
        for step in recorded {
            ahead.entry((step.parent.clone(), step.name.clone())).or_default().push(step);
        }
        let shared =
            ahead.iter().filter(|(_, steps)| steps.iter().any(|step| step.branch != steps[0].branch));
        let with_shared_names = shared.map(|((parent, _), _)| parent.clone()).collect();
        Self { run: run.into(), ahead, with_shared_names, count, asked: HashMap::new() }
    }

    /// The recorded step that this call stands for, or else a new one.
    ///
    /// Branches that take their work from one list may do so in another order each time. So where names are unique,
    /// the branch does not matter.
    pub fn enter(&mut self, place: &Place, name: &str) -> Step {
        let parent = place.step.as_deref().map(str::to_owned);
        let needs_same_branch = self.with_shared_names.contains(&parent);
        if let Some(recorded) = self.ahead.get_mut(&(parent.clone(), name.into())) {
            let own = recorded.iter().position(|step| step.branch == *place.branch);
            if let Some(at) = own.or((!needs_same_branch && !recorded.is_empty()).then_some(0)) {
                return recorded.remove(at);
            }
        }
        self.count += 1;
        Step {
            key: format!("{:08}", self.count),
            name: name.into(),
            parent,
            branch: place.branch.to_string(),
            results: None,
        }
    }

    /// A UUID that is the same in each attempt, for the same step, `subject` and repetition.
    pub fn stable_id(&mut self, step: &str, subject: &str) -> String {
        let seed = format!("{:032x}", xxh3_128(format!("{}/{step}/{subject}", self.run).as_bytes()));
        let repetition = self.asked.entry(seed.clone()).and_modify(|count| *count += 1).or_default();
        Builder::from_random_bytes(xxh3_128(format!("{seed}/{repetition}").as_bytes()).to_be_bytes())
            .into_uuid()
            .to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each call is a branch and a name.
    fn keys(recorded: &[(&str, &str)], calls: &[(&str, &str)]) -> Vec<usize> {
        let enter = |journal: &mut Journal, calls: &[(&str, &str)]| -> Vec<_> {
            calls
                .iter()
                .map(|(branch, name)| journal.enter(&Place { step: None, branch: (*branch).into() }, name))
                .collect()
        };
        let recorded = enter(&mut Journal::new("run", Vec::new()), recorded);
        enter(&mut Journal::new("run", recorded), calls)
            .iter()
            .map(|step| step.key.parse().unwrap())
            .collect()
    }

    #[test]
    fn a_loop_gets_its_rounds_back_in_order() {
        assert_eq!(
            keys(&[("", "a"), ("", "b"), ("", "a")], &[("", "a"), ("", "b"), ("", "a"), ("", "b")]),
            [1, 2, 3, 4]
        );
    }

    #[test]
    fn branches_with_the_same_names_each_get_their_own() {
        let recorded = [("/1", "write"), ("/2", "write"), ("/2", "review")];
        assert_eq!(
            keys(&recorded, &[("/1", "write"), ("/1", "review"), ("/2", "write"), ("/2", "review")]),
            [1, 4, 2, 3]
        );
    }

    #[test]
    fn a_unique_name_is_found_from_any_branch() {
        assert_eq!(keys(&[("/1", "a"), ("/2", "b")], &[("/1", "a"), ("/1", "b")]), [1, 2]);
    }

    #[test]
    fn ids_repeat_across_attempts_and_nowhere_else() {
        let ids = |run| {
            let mut journal = Journal::new(run, Vec::new());
            [("1", "a"), ("1", "a"), ("1", "b"), ("2", "a")]
                .map(|(step, subject)| journal.stable_id(step, subject))
        };
        assert_eq!(ids("one"), ids("one"));
        assert_eq!(ids("one").iter().chain(&ids("two")).collect::<BTreeSet<_>>().len(), 8);
    }
}
