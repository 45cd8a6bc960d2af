//! The fault run: messages to a session while its host, its attendant and the harness itself are killed.
//! `PIX_FAULTS="SEED MESSAGES"` makes it longer.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::process::Signal;
use serde_json::Value;

use crate::world::*;

const BATCH: usize = 4;
const LONGEST_DELAY_MS: u64 = 400;

/// `prompt_in` gives the text of a transcript's row, if the row brought a message to the model.
fn run(harness: &str, prompt_in: fn(&Value) -> Option<String>) {
    let setting = std::env::var("PIX_FAULTS").unwrap_or("1 12".into());
    let (seed, count) =
        setting.split_once(' ').map(|(seed, count)| (seed.parse().unwrap(), count.parse().unwrap())).unwrap();
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let world = World::with_others(&[harness]);
    world.pix(&["spawn", "--harness", harness, "--name", "ada"]).ok();
    world.ask("ada", "first");
    let mut outcomes = BTreeMap::<String, usize>::new();
    for (round, batch) in (0..count).collect::<Vec<usize>>().chunks(BATCH).enumerate() {
        let send = |number: &usize| {
            let (text, id) = (format!("@pause 15\n@say answer-{number}."), format!("m{number}"));
            world.pix(&["send", "ada", &text, "--mode", "follow_up", "--wake", "--id", &id]).ok();
        };
        send(&batch[0]);
        let session = world.session("ada");
        let victim = [world.host_of(&session), world.attendant_of(&session), pid_of(&session)][round % 3];
        batch[1..].iter().for_each(send);
        // Only this pause decides where the fault falls.
        std::thread::sleep(Duration::from_millis(random.random_range(0..LONGEST_DELAY_MS)));
        if victim == pid_of(&session) {
            world.tmux(&["kill-pane", "-t", &text(&session["terminal"]["tmux_pane"])]);
        }
        signal(victim, Signal::KILL);
        if victim == pid_of(&session) {
            until("the session to close", || world.sessions().is_empty());
            world.eval("pix.sessions.wake('ada')");
        }
        for number in batch {
            world.pix(&["mail", "wait", &format!("m{number}")]);
            let message = world.json(&["eval", &format!("pix.mail.get('m{number}')")]);
            let was_cut_off =
                victim == pid_of(&session) && matches!(message["state"].as_str(), Some("failed" | "aborted"));
            assert!(
                was_cut_off || message["answer"] == format!("answer-{number}."),
                "round {round}: {message}"
            );
            *outcomes.entry(text(&message["state"])).or_default() += 1;
        }
    }
    let rows = json_lines(Path::new(&text(&world.session("ada")["file"])));
    let prompts: Vec<_> = rows.iter().filter_map(prompt_in).collect();
    let numbers =
        prompts.iter().filter_map(|prompt| prompt.split_once("answer-")?.1.split_once('.')?.0.parse().ok());
    assert_eq!(
        numbers.collect::<Vec<usize>>(),
        (0..count).collect::<Vec<_>>(),
        "lost, doubled or out of order"
    );
    println!("{harness}: {outcomes:?}");
}

#[test]
fn claude_code_gets_each_message_once() {
    isolated(|| {
        run("claude", |row| match row["type"].as_str()? {
            "user" => Some(row["message"]["content"].to_string()),
            "attachment" => Some(row["attachment"]["prompt"].as_str()?.into()),
            _ => None,
        })
    });
}

#[test]
fn codex_gets_each_message_once() {
    isolated(|| {
        run("codex", |row| {
            // Codex writes this receipt after the prompt's own row, and before it calls the model.
            let item = &row["payload"]["item"];
            (item["type"] == "UserMessage").then(|| item["content"].to_string())
        })
    });
}
