//! `pix search`, and the model's `search_sessions`.

use serde_json::json;

use crate::world::*;

fn tool_output(text: &str) -> serde_json::Value {
    json!({ "type": "message", "message": { "role": "toolResult", "content": [{ "type": "text", "text": text }] } })
}

#[test]
fn every_kind_of_text_is_found_and_tool_output_only_on_request() {
    let world = World::new();
    let mut calling = assistant("zebra answer", 0.0);
    let call = json!({ "type": "toolCall", "name": "write", "arguments": { "path": "src/zebra.rs", "content": "unindexed" } });
    calling["message"]["content"].as_array_mut().unwrap().push(call);
    let mut file = world.session_file("a", "project");
    file.add(user("zebra prompt"))
        .add(calling)
        .add(tool_output("line one\nZÉBRA output"))
        .add(tool_output("a\tZebra"));
    file.add(json!({ "type": "custom_message", "content": "zebra injected" }))
        .add(json!({ "type": "compaction", "summary": "zebra summary" }));
    file.add(json!({ "type": "session_info", "name": "zebra name" }));
    file.add(json!({ "type": "message", "message": { "role": "bashExecution", "command": "grep okapi", "output": "giraffe" } }));
    let roles = |args: &[&str]| {
        let mut roles = world.column(&[&["search"], args].concat(), "role");
        roles.sort();
        roles.join(" ")
    };
    assert_eq!(roles(&["zebra"]), "assistant custom name summary tool user");
    assert_eq!(
        roles(&["zebra", "--tools"]),
        "assistant custom name summary tool tool_output tool_output user"
    );
    assert_eq!(
        [roles(&["okapi"]), roles(&["giraffe"]), roles(&["giraffe", "--tools"]), roles(&["unindexed"])],
        ["tool", "", "tool_output", ""]
    );
    assert_eq!(roles(&["zebra", "--role", "user", "--role", "name"]), "name user");
    assert_eq!(world.column(&["search", "one zebra", "--tools"], "snippet"), ["line one ZÉBRA output"]);
    let hit = world.json(&["search", "prompt"])[0].take();
    assert_eq!(
        [&hit["session"], &hit["at"], &hit["highlights"]],
        [&json!("a"), &json!("2026-03-01T12:00:00.000Z"), &json!([[6, 12]])]
    );
    let pane = world.pane(&["pix", "search", "prompt"]);
    pane.wait_for("zebra prompt");
    assert_has(
        &world.tmux(&["capture-pane", "-p", "-e", "-S", "-5", "-t", &pane.id]).ok(),
        "zebra \u{1b}[33mprompt",
    );
}

#[test]
fn whatever_is_typed_is_a_query() {
    let world = World::new();
    let mut file = world.session_file("a", "project");
    let texts = [
        "use foo-bar here",
        "bar foo",
        "call a::b() now",
        "C++ is NOT C#",
        "plain c",
        "Un Café crème",
        "我们的数据库很慢",
        "東京でテストします",
        "p->next",
    ];
    texts.iter().for_each(|text| _ = file.add(user(text)));
    let found = |query: &str| {
        let mut positions: Vec<_> = world
            .column(&["search", query], "snippet")
            .iter()
            .map(|hit| texts.iter().position(|text| text == hit).unwrap())
            .collect();
        positions.sort();
        positions
    };
    for (query, expected) in [
        ("foo-bar", &[0][..]),
        ("foo bar", &[0, 1]),
        ("\"bar foo\"", &[1]),
        ("a::b()", &[2]),
        ("C++", &[3]),
        ("NOT", &[3]),
        ("CAFE CREME", &[5]),
        ("crè*", &[5]),
        ("crè", &[]),
        ("数据库", &[6]),
        ("库数", &[]),
        ("テスト", &[7]),
        ("->next", &[8]),
        ("\"plain", &[4]),
    ] {
        assert_eq!(found(query), expected, "{query}");
    }
    for nothing in ["\"", "*", "", "(", "a OR", "NEAR(a b)", "text:x", "^", "'; DROP TABLE words; --", "%"] {
        world.pix(&["search", nothing]).fails(1, "nothing found");
    }
}

#[test]
fn hits_are_ranked_and_filtered() {
    let world = World::new();
    world
        .session_file("weak", "api")
        .at("2026-03-05T12:00:00Z")
        .add(user(&format!("cache {}", "and other words ".repeat(40))));
    world.session_file("strong", "web").at("2026-03-02T12:00:00Z").add(user("the cache, the cache"));
    let sessions =
        |flags: &[&str]| world.column(&[&["search", "cache"], flags].concat(), "session").join(" ");
    assert_eq!([sessions(&[]), sessions(&["--limit", "1"])], ["strong weak", "strong"]);
    for flags in [["--project", "api"], ["--cwd", "~/api"], ["--session", "weak"], ["--since", "2026-03-04"]]
    {
        assert_eq!(sessions(&flags), "weak");
    }
    assert_eq!(sessions(&["--before", "2026-03-04"]), "strong");
}
