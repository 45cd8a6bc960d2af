//! The fault run: messages to a session while its host, its attendant and the harness itself are killed,
//! and while a person rewinds, compacts and clears it.
//! `PIX_FAULTS="SEED MESSAGES"` makes it longer.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::process::Signal;
use serde_json::Value;

use crate::world::*;

const BATCH: usize = 4;
const LONGEST_DELAY_MS: u64 = 400;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    KillHost,
    KillAttendant,
    KillProgram,
    Compact,
    Rewind,
    Clear,
}

const FAULTS: [Fault; 6] =
    [Fault::KillHost, Fault::Compact, Fault::KillAttendant, Fault::Rewind, Fault::KillProgram, Fault::Clear];

struct Harness {
    id: &'static str,
    /// The text of a transcript's row, if the row brought a message to the model.
    prompt_in: fn(&Value) -> Option<String>,
    rewind: fn(&World, &Pane),
}

fn run(harness: Harness) {
    let setting = std::env::var("PIX_FAULTS").unwrap_or("1 24".into());
    let (seed, count) =
        setting.split_once(' ').map(|(seed, count)| (seed.parse().unwrap(), count.parse().unwrap())).unwrap();
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let world = World::with_others(&[harness.id]);
    let mut id = text(&world.json(&["spawn", "--harness", harness.id])["id"]);
    let (mut outcomes, mut files) = (BTreeMap::<String, usize>::new(), Vec::<PathBuf>::new());
    for (batch, fault) in (0..count).collect::<Vec<usize>>().chunks(BATCH).zip(FAULTS.into_iter().cycle()) {
        world.ask(&id, "ready");
        let session = world.session(&id);
        let pane = world.pane_of(&session);
        if fault == Fault::Rewind {
            (harness.rewind)(&world, &pane);
        }
        if fault == Fault::Compact {
            world.model().next("@pause 60\n@say a summary");
            let asked = world.model().requests().len();
            pane.command("/compact", || world.model().requests().len() > asked);
        }
        if fault == Fault::Clear {
            // `command` counts the refusals on the screen, so none may scroll away.
            world.tmux(&["resize-window", "-t", &pane.id, "-y", "500"]).ok();
        }
        for number in batch {
            // A steer is offered even while the session compacts.
            let mode = if fault == Fault::Compact && *number == batch[0] { "steer" } else { "follow_up" };
            let (text, key) = (format!("@pause 15\n@say answer-{number}."), format!("m{number}"));
            world.pix(&["send", &id, &text, "--mode", mode, "--queue", "--id", &key]).ok();
        }
        // Only this pause decides where the fault falls.
        std::thread::sleep(Duration::from_millis(random.random_range(0..LONGEST_DELAY_MS)));
        let mut successor = None;
        match fault {
            Fault::KillHost => signal(world.host_of(&session), Signal::KILL),
            Fault::KillAttendant => signal(world.attendant_of(&session), Signal::KILL),
            Fault::KillProgram => {
                world.tmux(&["kill-pane", "-t", &pane.id]);
                signal(pane.pid, Signal::KILL);
                until("the session to close", || world.sessions().is_empty());
            }
            Fault::Compact | Fault::Rewind => {}
            Fault::Clear => {
                pane.command("/clear", || world.sessions().iter().any(|one| one["id"] != session["id"]));
                successor = Some(world.successor_of(&session));
            }
        }
        // Mail that has not reached a closed session waits for it.
        world.eval(&format!("pix.sessions.wake('{id}')"));
        for number in batch {
            world.pix(&["mail", "wait", &format!("m{number}")]);
            let message = world.json(&["eval", &format!("pix.mail.get('m{number}')")]);
            let was_cut_off = fault == Fault::KillProgram
                && matches!(message["state"].as_str(), Some("failed" | "aborted"));
            assert!(was_cut_off || message["answer"] == format!("answer-{number}."), "{fault:?}: {message}");
            *outcomes.entry(text(&message["state"])).or_default() += 1;
        }
        files.extend([&session, &world.session(&id)].map(|one| PathBuf::from(text(&one["file"]))));
        if let Some(next) = successor {
            world.pix(&["stop", &id]).ok();
            id = text(&next["id"]);
            files.extend(world.session(&id)["file"].as_str().map(PathBuf::from).filter(|file| file.exists()));
        }
        // Dropping it would end its program. Only a failure does that, which also prints its screen.
        std::mem::forget(pane);
    }
    files.dedup();
    let numbers_in = |file: &PathBuf| -> Vec<usize> {
        let prompts = json_lines(file).into_iter().filter_map(|row| (harness.prompt_in)(&row));
        prompts
            .filter_map(|prompt| prompt.split_once("@say answer-")?.1.split_once('.')?.0.parse().ok())
            .collect()
    };
    // Order holds within a transcript. After a clear, one message may go to the new session and later ones to the old.
    let transcripts: Vec<_> = files.iter().map(numbers_in).collect();
    assert!(transcripts.iter().all(|numbers| numbers.is_sorted()), "out of order: {transcripts:?}");
    let mut all = transcripts.concat();
    all.sort_unstable();
    assert_eq!(all, (0..count).collect::<Vec<_>>(), "lost or doubled");
    println!("{}: {outcomes:?}", harness.id);
}

#[test]
fn claude_code_gets_each_message_once() {
    let prompt_in = |row: &Value| match row["type"].as_str()? {
        "user" if row["isCompactSummary"] != true => Some(row["message"]["content"].to_string()),
        "attachment" => Some(row["attachment"]["prompt"].as_str()?.into()),
        _ => None,
    };
    // Only a prompt that was typed can be taken back.
    let rewind = |world: &World, pane: &Pane| {
        pane.enter("to take back");
        pane.wait_for("echo: to take back");
        world.wait_for_status(&text(&pane.session["id"]), "idle");
        pane.rewind_claude();
    };
    isolated(|| run(Harness { id: "claude", prompt_in, rewind }));
}

#[test]
fn codex_gets_each_message_once() {
    // Codex writes this receipt after the prompt's own row, and before it calls the model.
    let prompt_in = |row: &Value| {
        let item = &row["payload"]["item"];
        (item["type"] == "UserMessage").then(|| item["content"].to_string())
    };
    let rewind = |world: &World, pane: &Pane| {
        let mark = format!("to take back {}", world.model().requests().len());
        pane.wait_for(&world.ask(&text(&pane.session["id"]), &mark));
        pane.rewind_codex();
    };
    isolated(|| run(Harness { id: "codex", prompt_in, rewind }));
}
