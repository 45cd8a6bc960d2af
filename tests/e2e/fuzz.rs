//! Damaged input for each parser. It is seeded; `PIX_FUZZ=SEED,ROUNDS` tries more.

use serde_json::{Value, json};

use crate::world::*;

const ODD_TEXTS: &[&str] = &[
    "\"", "\\", "{", "]", "\\ud83d", "\\u0000", "\0", "*", "é", "\u{202e}", " NEAR(", "-", ":", "1e999",
    "\r", "\u{301}",
];

struct Fuzzer {
    state: u64,
    rounds: usize,
}

impl Fuzzer {
    fn new() -> Self {
        let setting = std::env::var("PIX_FUZZ").unwrap_or("1,600".into());
        let (seed, rounds) = setting.split_once(',').unwrap();
        Self { state: seed.parse().unwrap(), rounds: rounds.parse().unwrap() }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.state = xxhash_rust::xxh3::xxh3_64(&self.state.to_le_bytes());
        (self.state % bound as u64) as usize
    }

    fn replace_a_part(&mut self, value: &mut Value) {
        let mut parts: Vec<_> = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => fields.values_mut().collect(),
            _ => Vec::new(),
        };
        if !parts.is_empty() && self.below(8) > 0 {
            let at = self.below(parts.len());
            return self.replace_a_part(parts[at]);
        }
        let odd = json!([null, true, -1, 0, u64::MAX, i64::MIN, 1e308, 0.5, "", "\0/../é", [], [[]], {}, { "type": 1 }]);
        *value = odd[self.below(14)].clone();
    }

    fn damage_bytes(&mut self, mut bytes: Vec<u8>) -> Vec<u8> {
        for _ in 0..=self.below(3) {
            let at = self.below(bytes.len() + 1);
            let end = (at + self.below(4).pow(2)).min(bytes.len());
            let random = [self.below(256) as u8];
            bytes.splice(
                at..end,
                ODD_TEXTS
                    .get(self.below(ODD_TEXTS.len() + 4))
                    .map_or(&random[..], |odd| odd.as_bytes())
                    .to_vec(),
            );
        }
        bytes.retain(|byte| *byte != b'\n');
        bytes
    }

    /// Lines that differ a little from the samples, as JSON or as bytes.
    fn lines(&mut self, samples: &[Value]) -> Vec<Vec<u8>> {
        let line = |round: usize| {
            let mut sample = samples[round % samples.len()].clone();
            if self.below(3) == 0 {
                return self.damage_bytes(sample.to_string().into());
            }
            self.replace_a_part(&mut sample);
            sample.to_string().into()
        };
        (0..Self::new().rounds).map(line).collect()
    }
}

#[test]
fn every_request_gets_a_response_and_the_host_lives() {
    let world = World::new();
    let pi = world.rpc("api", &[]);
    let host = world.host_of(&pi.session);
    let samples = [
        json!({ "type": "send", "id": "1", "message": "hi", "mode": "steer", "from": "x", "hops": 1, "expiresAt": "2020-01-01T00:00:00Z" }),
        json!({ "type": "subscribe", "event": "message", "messageId": "m" }),
        json!({ "type": "cancel_message", "messageId": "m", "cancelOnClose": false }),
        json!({ "type": "rpc", "command": { "type": "get_state", "id": "2" } }),
        json!({ "type": "get_capture", "body": false }),
        json!({ "type": "side_call", "prompt": "why", "limit": 2000, "through": 1, "fallback": false, "before": [{ "question": "a", "answer": "b" }] }),
    ];
    for line in Fuzzer::new().lines(&samples) {
        let mut socket = world.connect("api");
        socket.write([&line[..], b"\n"].concat());
        assert!(socket.read()["success"].is_boolean(), "{}", line.escape_ascii());
    }
    assert_eq!(world.ask("api", "@say alive"), "alive");
    assert_eq!(world.host_of(&pi.session), host);
}

#[test]
fn a_host_outlives_damaged_frames() {
    let world = World::new();
    let host = world.scripted_host(1);
    let samples = [
        state_frame("a dialog"),
        json!({ "method": "mail", "id": 2, "params": { "ids": ["m"], "state": "answered", "text": "x" } }),
        json!({ "method": "neighbours", "params": { "fields": { "priority": 1, "work": [{ "text": "x" }] }, "requests": ["a"] } }),
        json!({ "method": "command", "id": 3, "params": { "name": "mail", "args": { "all": true }, "via": "tool" } }),
        json!({ "method": "complete", "id": 4, "params": { "line": "send \"a b" } }),
        json!({ "method": "event", "id": 5, "params": { "type": "tool_call", "input": {} } }),
        json!({ "id": 1, "result": {}, "error": "x" }),
    ];
    Fuzzer::new().lines(&samples).into_iter().for_each(|line| host.feed(line));
    host.feed(state_frame("at the end").to_string());
    until("the last frame", || world.sessions().iter().any(|session| session["detail"] == "at the end"));
    host.finish().ok();
}

#[test]
fn damaged_entries_hide_no_others() {
    let world = World::new();
    let call = json!({ "type": "toolCall", "id": "c", "name": "bash", "arguments": { "command": "ls" } });
    let mut samples = vec![
        user("some words"),
        assistant("an answer", 0.5),
        json!({ "type": "message", "message": { "role": "assistant", "content": [call], "timestamp": 1 } }),
        json!({ "type": "message", "message": { "role": "toolResult", "toolName": "bash", "content": [{ "type": "text", "text": "words" }] } }),
        json!({ "type": "compaction", "summary": "words", "firstKeptEntryId": "a" }),
        json!({ "type": "session_info", "name": "a name" }),
    ];
    for (n, sample) in samples.iter_mut().enumerate() {
        let place = json!({ "id": n.to_string(), "parentId": ((n + 1) % 6).to_string(), "timestamp": "2026-03-01T12:00:00Z" });
        sample.as_object_mut().unwrap().extend(place.as_object().unwrap().clone());
    }
    let mut file = world.session_file("damaged", "project");
    file.raw(Fuzzer::new().lines(&samples).join(&b'\n')).raw("\n");
    for args in
        [&["sessions"][..], &["stats"], &["show", "damaged", "--tools"], &["search", "words", "--tools"]]
    {
        world.pix(args).ok();
    }
    file.add(user("survivor"));
    assert_eq!(world.column(&["search", "survivor"], "session"), ["damaged"]);
}

#[test]
fn a_query_finds_something_or_nothing_and_a_splice_gives_json_or_an_error() {
    let world = World::new();
    world.session_file("one", "project").add(user("rate limit 网页"));
    let mut fuzzer = Fuzzer::new();
    let queries: Vec<_> =
        (0..fuzzer.rounds).map(|_| fuzzer.damage_bytes("\"rate limit\" 网* OR li*".into())).collect();
    world.write("project/queries", &String::from_utf8_lossy(&queries.join(&b'\n')));
    let search = "for query in io.lines('queries') do
        local ok, err = pcall(pix.sessions.search, query) assert(ok or err.kind == 'usage', err) end return 'done'";
    assert_eq!(world.eval(search), "done");

    let turn = json!({ "role": "user", "content": [{ "type": "text", "text": "hi", "cache_control": { "type": "ephemeral" } }] });
    let bodies = [
        json!({ "messages": [turn], "max_tokens": 9000, "thinking": { "budget_tokens": 1024 }, "tools": [{ "name": "a" }] }),
        json!({ "input": [turn], "max_output_tokens": 9000, "tools": [{ "name": "a" }] }),
    ];
    std::fs::write(world.home.join("project/bodies"), fuzzer.lines(&bodies).join(&b'\n')).unwrap();
    let splice = "local bodies, spliced = {}, 0
        for body in io.lines('bodies') do bodies[#bodies + 1] = body end
        for i = 3, #bodies do
          for _, api in ipairs({ 'anthropic-messages', 'openai-completions', 'openai-responses' }) do
            for _, splice in ipairs({ pix.replay.extend, pix.replay.fork }) do
              local ok, body = pcall(splice, { api = api, body = bodies[i] }, bodies[i - 2])
              assert(not tostring(body):find('panic'), body)
              if ok and not body:find('%de%d') then spliced = spliced + 1, pix.json.decode(body) end
            end
          end
        end
        return spliced > 0";
    assert_eq!(world.eval(splice), "true");
}
