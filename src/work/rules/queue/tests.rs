use jiff::SignedDuration;

use super::*;
use crate::work::rules::place::Obstacle;

struct Given {
    jobs: Option<u32>,
    refusal: Option<String>,
}

impl Terms for Given {
    fn jobs(&mut self, _: &str) -> Option<u32> {
        self.jobs
    }

    fn refusal(&mut self, _: Option<&AccountId>) -> Option<String> {
        self.refusal.clone()
    }
}

fn at(second: usize) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_secs(second as i64)
}

fn wanting(provider: &str, after: &[&str]) -> Stage {
    let after = after.iter().map(|id| id.to_string()).collect();
    Stage::Wanting(Want { is_first: true, after, provider: provider.into(), ..Want::default() })
}

/// One backlog, in the order given.
fn backlog(stages: Vec<(&str, Stage)>) -> Places {
    let place = |(number, (name, stage)): (usize, (&str, Stage))| {
        let (line, started_at) = (Line::Backlog("b".into()), at(number));
        (
            name.to_owned(),
            Place { name: name.into(), line, started_at, stage, obstacle: None, has_chores: false },
        )
    };
    stages.into_iter().enumerate().map(place).collect()
}

fn with_jobs(places: &Places, jobs: u32) -> Vec<(&str, Turn)> {
    turns(places, &mut Given { jobs: Some(jobs), refusal: None })
}

#[test]
fn room_goes_first_to_those_that_have_started_and_only_work_takes_it_up() {
    let places = backlog(vec![
        ("a", wanting("p", &[])),
        ("b", wanting("p", &[])),
        ("resumed", Stage::Wanting(Want::default())),
        ("working", Stage::Working),
        ("landing", Stage::Moving),
        ("asking", Stage::Held),
    ]);
    assert_eq!(with_jobs(&places, 3), [("resumed", Turn::Now), ("a", Turn::Now), ("b", Turn::Room)]);
    let closed = |jobs, refusal: Option<&str>| {
        turns(&places, &mut Given { jobs, refusal: refusal.map(Into::into) })[0].1.clone()
    };
    assert_eq!(
        [closed(None, None), closed(Some(9), Some("spent"))],
        [Turn::Stopped, Turn::Budget("spent".into())]
    );
}

#[test]
fn a_failure_blocks_all_that_come_after_it_and_nothing_else() {
    let mut places = backlog(vec![
        ("last", wanting("p", &["next", "good"])),
        ("next", wanting("p", &["bad"])),
        ("free", wanting("p", &["good"])),
        ("bad", Stage::EndedBadly),
        ("good", Stage::EndedWell),
    ]);
    let blocked = Turn::Blocked("bad".into());
    assert_eq!(with_jobs(&places, 9), [("last", blocked.clone()), ("next", blocked), ("free", Turn::Now)]);
    places.get_mut("bad").unwrap().stage = Stage::EndedWell;
    assert_eq!(with_jobs(&places, 9)[..2], [("last", Turn::After(vec!["next".into()])), ("next", Turn::Now)]);
}

#[test]
fn a_refusal_holds_the_queued_tasks_of_its_provider_and_its_line() {
    let mut places = backlog(vec![
        ("refused", Stage::Moving),
        ("same", wanting("p", &[])),
        ("other", wanting("q", &[])),
        ("later", wanting("p", &[])),
        ("elsewhere", wanting("p", &[])),
    ]);
    places.get_mut("elsewhere").unwrap().line = Line::Shell;
    let mut turns_with = |ending| {
        places.get_mut("refused").unwrap().obstacle = Some(Obstacle { providers: vec!["p".into()], ending });
        Vec::from_iter(with_jobs(&places, 9).into_iter().map(|(_, turn)| turn))
    };
    let waits = Turn::Provider(at(99));
    assert_eq!(turns_with(ObstacleEnding::At(at(99))), [waits.clone(), Turn::Now, waits, Turn::Now]);
    assert_eq!(
        turns_with(ObstacleEnding::ByPerson(at(2))),
        [Turn::Behind("refused".into()), Turn::Now, Turn::Now, Turn::Now]
    );
}

#[test]
fn in_any_order_of_endings_each_task_runs_once_after_its_own_or_is_blocked() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (names, jobs) = (Vec::from_iter((0..30).map(|number| number.to_string())), rng.u32(1..5));
        let after = Vec::from_iter((0..30).map(|own| {
            Vec::from_iter(names[..own].iter().filter(|_| rng.u8(..15) == 0).map(String::as_str))
        }));
        let mut places =
            backlog(names.iter().zip(&after).map(|(name, after)| (&**name, wanting("p", after))).collect());
        loop {
            let starting = Vec::from_iter(
                with_jobs(&places, jobs)
                    .into_iter()
                    .filter(|(_, turn)| *turn == Turn::Now)
                    .map(|(id, _)| id.to_owned()),
            );
            for id in starting {
                assert!(
                    after[id.parse::<usize>().unwrap()]
                        .iter()
                        .all(|earlier| places[*earlier].stage == Stage::EndedWell)
                );
                places.get_mut(&id).unwrap().stage = Stage::Working;
            }
            let working = Vec::from_iter(names.iter().filter(|name| places[*name].stage == Stage::Working));
            assert!(working.len() <= jobs as usize, "seed {seed}");
            let Some(ending) = rng.choice(working) else { break };
            places.get_mut(ending).unwrap().stage =
                if rng.u8(..8) == 0 { Stage::EndedBadly } else { Stage::EndedWell };
        }
        assert!(
            with_jobs(&places, jobs).iter().all(|(_, turn)| matches!(turn, Turn::Blocked(_))),
            "seed {seed}"
        );
    }
}
