//! The runner exists only while there is unfinished work, and that work outlasts it.

use std::fs;

use rustix::process::Signal;

use crate::world::*;

fn runner(world: &World) -> u32 {
    eventually("a runner", || world.pids_in_role("--runner").pop())
}

/// They are stopped first, so that none can react to another's death.
fn kill_together(pids: &[u32]) {
    for which in [Signal::STOP, Signal::KILL] {
        pids.iter().for_each(|pid| signal(*pid, which));
    }
}

/// Runs pix in a folder below the home, as a shell that has `SECRET` set would.
fn pix_with_secret(world: &World, secret: &str, folder: &str, args: &[&str]) {
    let mut command = world.command("pix");
    command.env("SECRET", secret).current_dir(world.home.join(folder));
    Running::start(command.args(args), b"").finish().ok();
}

#[test]
fn it_is_started_again_when_killed_and_ends_when_only_idle_delegates_are_left() {
    let world = World::with_repository();
    assert_eq!(world.pids_in_role("--runner"), [0; 0]);
    let parent = world.rpc("parent", &[]);
    let mut starter = world.command("pix");
    let check = "echo $$ >~/project/check; until [ -e ~/go ]; do sleep 0.05; done; echo $SECRET >>~/checks";
    starter.env("SECRET", "hunter2").env("PI_SESSION_ID", text(&parent.session["id"]));
    starter.args(["delegate", "@stall task\n@say done", "--check", check, "--label", "x", "--no-auto-exit"]);
    Running::start(&mut starter, b"").finish().ok();
    world.model().wait_for_stall("task");
    let first = runner(&world);
    signal(first, Signal::KILL);
    until("another runner", || world.pids_in_role("--runner").iter().any(|pid| *pid != first));

    world.model().release("task");
    let first_check = world.pid_in("check");
    world.pids_in_role("--worker").into_iter().for_each(|pid| signal(pid, Signal::KILL));
    until("the check to begin again", || !is_alive(first_check) && world.pid_in("check") != first_check);
    // Its worker goes on, and the next runner does not start a second one beside it.
    signal(runner(&world), Signal::KILL);
    world.write("go", "");
    world.pix(&["wait", "x"]).ok();
    until("the runner to end", || world.pids_in_role("--runner").is_empty());
    world.pix(&["wait", "parent"]).ok();
    assert_eq!(prompts(&world.session("parent")).len(), 1);
    assert_eq!(fs::read_to_string(world.home.join("checks")).unwrap(), "hunter2\n");
    let mut grep = world.command("grep");
    assert_eq!(Running::start(grep.args(["-rl", "hunter2", "../.local"]), b"").finish().stdout, "");
}

#[test]
fn it_finishes_the_start_of_a_command_that_was_killed() {
    let world = World::with_repository();
    world.config(
        "[plugins.delegate]\nsetup = '[ -e ~/second ] || { touch ~/second; kill -9 $(cat ~/starter); }'",
    );
    let mut starter = world.command("sh");
    starter.args(["-c", "echo $$ >~/starter; exec pix delegate 'a task' --worktree --label x"]);
    assert_eq!(Running::start(&mut starter, b"").finish().code, None);
    world.pix(&["wait", "x"]).ok();
    assert_eq!(world.json(&["delegations", "x"])["result"]["text"], "echo: a task");
}

#[test]
fn after_a_reboot_it_starts_no_paid_work_and_leaves_nothing_of_a_start() {
    let world = World::with_repository();
    world.config("[plugins.delegate]\nsetup = 'echo $$ >~/project/setup; exec sleep 600'");
    let starter = world.start(&["delegate", "a task", "--worktree", "--label", "x"]);
    let pids = [runner(&world), starter.child.id(), world.pid_in("setup")];
    kill_together(&pids);
    until("their end", || !pids.iter().any(|pid| is_alive(*pid)));
    let failed = world.wait_for_delegation("x", "done");
    assert_has(&text(&failed["result"]["text"]), "It did not start");
    until("its worktree to go", || world.git(&["branch"]) == "* main");
    assert_eq!((&failed["phase"], world.model().requests().len()), (&"failed".into(), 0));
}

#[test]
fn a_check_never_runs_beside_another_and_leaves_no_process() {
    let world = World::with_repository();
    let check = "sleep 600 & echo $! >~/project/server; until [ -e ~/go ]; do sleep 0.05; done";
    world.pix(&["delegate", "a task", "--check", check, "--label", "x", "--no-auto-exit"]).ok();
    let next_server = |last: u32| {
        until("the check's server to end", || !is_alive(last));
        eventually("the next check", || Some(world.pid_in("server")).filter(|pid| *pid != last))
    };
    let first = world.pid_in("server");
    kill_together(&[vec![runner(&world)], world.pids_in_role("--worker")].concat());
    let second = next_server(first);

    // The next runner did not start this check, which a new round overtakes.
    signal(runner(&world), Signal::KILL);
    world.ask("x", "more");
    let third = next_server(second);
    world.write("go", "");
    assert_has(&world.pix(&["wait", "x"]).ok(), "general-x  done");
    until("the last server to end", || !is_alive(third));
}

#[test]
fn a_handler_gets_an_environment_only_from_its_own_project() {
    let world = World::with_repository();
    let handlers = "for _, event in ipairs({ 'delegation', 'workflow' }) do pix.on(event, function(changed)
        local line = ('%s %s %s\\n'):format(changed.name, changed.phase or changed.state, os.getenv('SECRET'))
        pix.fs.append(os.getenv('HOME') .. '/heard', line)
    end) end";
    world.plugin("listen", handlers);
    let heard = |line: &str| {
        let start = line.rsplit_once(' ').unwrap().0;
        let all = || fs::read_to_string(world.home.join("heard")).unwrap_or_default();
        let found = eventually(start, || all().lines().find(|one| one.starts_with(start)).map(String::from));
        assert_eq!(found, line);
    };
    // This workflow starts the runner, and keeps it from ending.
    world.write("elsewhere/long.lua", "pix.step('begin', function() end) pix.sleep(600)");
    pix_with_secret(&world, "foreign", "elsewhere", &["run", "--name", "long", "--detach", "long.lua"]);

    world.write("project/short.lua", "error('no')");
    let mut failing = world.command("pix");
    Running::start(failing.env("SECRET", "own").args(["run", "--name", "short", "short.lua"]), b"").finish();
    heard("short failed own");
    for (label, secret, folder) in [("near", "merger", "project"), ("far", "foreign", "elsewhere")] {
        world.finished_delegate(label);
        pix_with_secret(&world, secret, folder, &["merge", label]);
    }
    heard("general-near landed merger");
    heard("general-far landed nil");
    pix_with_secret(&world, "stopper", "project", &["workflows", "stop", "long"]);
    heard("long stopped foreign");
}

#[test]
fn a_check_whose_environment_is_lost_takes_one_only_from_its_own_project() {
    let world = World::with_repository();
    let check = "echo \"$$ ${SECRET-nothing}\" >>~/checks; until [ -e ~/go ]; do sleep 0.05; done";
    pix_with_secret(&world, "first", "project", &["delegate", "a task", "--check", check, "--label", "x"]);
    let check_number = |number: usize| {
        let all = || fs::read_to_string(world.home.join("checks")).unwrap_or_default();
        let line = eventually("the check", || all().lines().nth(number).map(String::from));
        let (pid, secret) = line.split_once(' ').unwrap();
        (pid.parse::<u32>().unwrap(), secret.to_owned())
    };
    let reboot = |mut pids: Vec<u32>, check: u32| {
        pids.extend(["--runner", "--worker"].into_iter().flat_map(|role| world.pids_in_role(role)));
        kill_together(&pids);
        until("their end", || !pids.iter().any(|pid| is_alive(*pid)) && !is_alive(check));
    };
    let ((first, _), delegate) = (check_number(0), world.session("x"));
    reboot(vec![world.host_of(&delegate), pid_of(&delegate)], first);
    pix_with_secret(&world, "foreign", "", &["delegations"]);
    let (second, secret) = check_number(1);
    assert_eq!(secret, "nothing");

    reboot(Vec::new(), second);
    pix_with_secret(&world, "own", "project/sub", &["delegations"]);
    let (third, secret) = check_number(2);
    assert_eq!(secret, "own");

    reboot(Vec::new(), third);
    world.write("go", "");
    pix_with_secret(&world, "waiter", "project", &["wait", "x"]);
    assert_eq!(check_number(3).1, "waiter");
}

#[test]
fn a_verdict_that_cannot_be_stored_for_a_while_is_stored_later() {
    let world = World::with_repository();
    world.eval("pix.store.set('made', true)");
    let refusal =
        "CREATE TRIGGER full BEFORE INSERT ON checks BEGIN SELECT RAISE(ABORT, 'the disk is full'); END";
    world.state_db().execute_batch(refusal).unwrap();
    world.pix(&["delegate", "a task", "--check", "exit 7", "--retries", "0", "--label", "x"]).ok();
    let log = || fs::read_to_string(world.home.join(".local/state/pix/logs/hosts.log")).unwrap_or_default();
    until("giving up to fail too", || {
        log().matches("the disk is full").count() >= 2 && log().contains("gave up")
    });
    world.state_db().execute_batch("DROP TRIGGER full").unwrap();
    world.pix(&["wait", "x"]).ok();
    let verdict = &world.json(&["delegations", "x"])["check"];
    assert_eq!(verdict["output"], "It printed nothing, and its exit code was 7.");
}
