//! Runs the commands of docs/guide.md, and compares what they print. `UPDATE_DOCS=1` writes that into the page.

use std::fs;

use regex::Regex;

use crate::world::*;

/// Without ids, times, costs, the widths of columns and the order of rows.
fn gist(output: &str) -> Vec<String> {
    let varying = Regex::new(r"[\w-]*([0-9]|[a-f]{7})[\w.:-]*|unseen|idle").unwrap();
    let words = |line: &str| varying.replace_all(line, "").split_whitespace().collect::<Vec<_>>().join(" ");
    let mut lines: Vec<_> = output.lines().map(words).filter(|line| !line.is_empty()).collect();
    lines.sort();
    lines
}

/// What a reader waits for between two commands without noticing.
fn let_time_pass(world: &World, command: &str) {
    let has_loaded = |plugin: &str| {
        let short_id = world.session("web")["short_id"].take();
        let is_it = |entry: &serde_json::Value| entry["plugin"] == plugin && entry["session"] == short_id;
        until("the plugin to load", || {
            json_lines(&world.home.join(".local/state/pix/logs/hosts.log")).iter().any(is_it)
        });
        // The log hears of it before Pi does.
        world.pix(&["eval", "--in", "web", "1"]).ok();
    };
    match command.split('"').next().unwrap().trim() {
        "pix diff limit" => until("the delegate to exit", || world.sessions().len() == 2),
        "pix report" => until("the backlog to end", || world.json(&["workflows"])[0]["state"] != "running"),
        "pix sessions --live" => drop(world.wait_for_dialog("web")),
        _ if command.contains("Clear the build") => has_loaded("gate"),
        _ if command.contains("Note that") => has_loaded("note"),
        _ => {}
    }
}

#[test]
fn the_guide_shows_what_its_commands_print() {
    let (world, file) = (World::new(), format!("{ROOT}/docs/guide.md"));
    world.model();
    world.write("project/.env", "PORT=8080\n");
    world.repository();
    fs::rename(world.home.join("project"), world.home.join("shop")).unwrap();
    fs::create_dir(world.home.join("project")).unwrap();
    fs::copy(format!("{ROOT}/tests/samples/replies.json"), world.home.join(".pi/agent/replies.json"))
        .unwrap();
    let run = |command: &str| {
        let_time_pass(&world, command);
        let mut shell = world.command("sh");
        shell.args(["-c", &format!("{command} 2>&1")]).current_dir(world.home.join("shop"));
        let printed =
            Running::start(&mut shell, b"").finish().ok().replace(world.home.to_str().unwrap(), "~");
        let is_news =
            |line: &&str| !line.starts_with("Waiting for ") && !line.contains("is waiting for a person");
        printed.lines().filter(is_news).map(|line| format!("{line}\n")).collect::<String>()
    };

    let (page, is_update) = (fs::read_to_string(&file).unwrap(), std::env::var_os("UPDATE_DOCS").is_some());
    let mut parts: Vec<_> = page.split("```").map(str::to_owned).collect();
    for part in &mut parts {
        if let Some(source) = part.strip_prefix("lua\n") {
            world.plugin("note", source);
        } else if let Some(list) = part.strip_prefix("markdown\n") {
            world.write("shop/TODO.md", list);
        } else if let Some(block) = part.strip_prefix("console") {
            let step = |step: &str| {
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                let printed = run(command);
                assert!(is_update || gist(shown) == gist(&printed), "`{command}` prints:\n{printed}");
                format!("$ {command}\n{printed}")
            };
            *part =
                format!("console\n{}", block.split("\n$ ").skip(1).map(step).collect::<Vec<_>>().join("\n"));
        }
    }
    assert_eq!(
        world.git(&["-C", "../shop", "show", "HEAD:limits.toml"]),
        "max_attempts = 5\nlock_minutes = 10"
    );
    if is_update {
        fs::write(file, parts.join("```")).unwrap();
    }
}
