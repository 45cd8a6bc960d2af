//! The agent skill.

use std::fs;

use crate::world::*;

const FILE: &str = ".pi/agent/skills/pix/SKILL.md";
const IN_DESCRIPTION: &str = "other coding agent sessions";
const IN_BODY: &str = "Leave to the user";

#[test]
fn a_model_runs_its_commands_and_reads_only_its_description_unasked() {
    let world = World::with_repository();
    world.model();
    fs::copy(format!("{ROOT}/tests/samples/replies.json"), world.home.join(".pi/agent/replies.json"))
        .unwrap();
    let (_api, reader) = (world.rpc("api", &[]), world.rpc("reader", &[]));
    world.ask("api", "hello");
    let request = world.model().last_body().to_string();
    assert!(request.contains(IN_DESCRIPTION) && !request.contains(IN_BODY));

    let skill = fs::read_to_string(world.home.join(FILE)).unwrap();
    let blocks = skill.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let mut printed = String::new();
    for line in blocks.flat_map(str::lines) {
        let mut shell = world.command("sh");
        shell.args(["-c", line]).env("PI_SESSION_ID", text(&reader.session["id"]));
        printed += &Running::start(&mut shell, b"").finish().ok();
    }
    for part in ["port 8080", "Do these commits", "+# Install", "Merged general-docs", "Landed (1)"] {
        assert_has(&printed, part);
    }
}

#[test]
fn claude_code_and_codex_find_it() {
    isolated(|| {
        let world = World::with_others(&["claude", "codex"]);
        let is_named_by = |words: &str| {
            let request = world.model().last_body().to_string();
            request.contains(words) && !request.contains(IN_BODY)
        };
        world.claude(&[], "hello");
        assert!(is_named_by(IN_DESCRIPTION));
        // For this model, Codex lists every skill without its description.
        world.codex(&[], "hello");
        assert!(is_named_by("pix/SKILL.md"));
        let own = world.write(".claude/skills/pix/SKILL.md", "mine");
        world.pix(&["uninstall", "claude"]).ok();
        assert_eq!(world.names_in(".claude/skills/pix"), ["SKILL.md"]);
        fs::remove_file(own).unwrap();
        world.pix(&["install", "claude"]).ok();
        for harness in ["claude", "codex"] {
            world.pix(&["uninstall", harness]).ok();
            assert!(!world.home.join(format!(".{harness}/skills/pix")).exists());
        }
    });
}

#[test]
fn an_outdated_one_is_replaced_and_a_users_own_stays() {
    let world = World::new();
    let read = || fs::read_to_string(world.home.join(FILE)).ok();
    let current = read().unwrap();
    world.write(FILE, &current.replace(IN_BODY, "older"));
    assert_has(&world.pix(&["install"]).ok(), "SKILL.md");
    assert_eq!(read(), Some(current));
    world.pix(&["uninstall"]).ok();
    assert_eq!(read(), None);

    world.write(FILE, "mine");
    world.pix(&["install"]).ok();
    world.pix(&["uninstall"]).ok();
    assert_eq!(read().unwrap(), "mine");
}
