//! Each worktree's ports, its teardown, and what runs in it when it goes.

use std::collections::BTreeSet;
use std::fs;

use crate::world::*;

#[test]
fn each_checkout_has_its_own_ports_from_its_setup_to_its_teardown() {
    let world = World::with_repository();
    let note = |step: &str| format!("echo $PIX_DELEGATE $PIX_PORT {step} >> ~/steps");
    world.config(&format!(
        "[plugins.delegate]\nsetup = '{}'\nteardown = '{}; exit 3'",
        note("setup"),
        note("teardown")
    ));
    for label in ["a", "b"] {
        let task = shell(&format!("touch {label}"));
        world
            .pix(&["delegate", &task, "--worktree", "--check", &note("check"), "--label", label, "--wait"])
            .ok();
    }
    let merged = world.pix(&["merge", "a"]);
    assert_has(&merged.stderr, "The teardown of general-a failed");
    world.pix(&["discard", "b", "--force"]).ok();
    let steps = fs::read_to_string(world.home.join("steps")).unwrap();
    let tenants = BTreeSet::from_iter(steps.lines().map(|line| line.rsplit_once(' ').unwrap().0));
    let ports = BTreeSet::from_iter(
        tenants.iter().map(|tenant| tenant.split_once(' ').unwrap().1.parse::<u16>().unwrap() / 10),
    );
    assert_eq!((tenants.len(), ports.len()), (3, 3), "two worktrees and the merge's checkout: {steps}");
    for tenant in tenants {
        let own = Vec::from_iter(steps.lines().filter_map(|line| line.strip_prefix(tenant)));
        assert_eq!(own, [" setup", " check", " teardown"]);
    }
    assert_eq!(world.git(&["branch"]), "* main");
}

#[test]
fn what_a_delegate_left_running_ends_with_its_worktree_and_a_persons_shell_there_does_not() {
    let world = World::with_repository();
    let task = shell(
        "echo $PIX_DELEGATE $PIX_PORT > seen; (trap '' TERM; exec nohup sleep 600) >/dev/null 2>&1 & echo $! > pid",
    );
    let tree = text(&world.json(&["delegate", &task, "--worktree", "--label", "x", "--wait"])["worktree"]);
    let read = |name: &str| fs::read_to_string(format!("{tree}/{name}")).unwrap();
    assert_has(&read("seen"), "general-x 2");
    let server: u32 = read("pid").trim().parse().unwrap();
    // Even with the delegate's variables, as in a tmux that it has started.
    let person =
        world.pane(&["env", "PIX_DELEGATE=general-x", "sh", "-c", "cd $0; echo here; exec sleep 600", &tree]);
    person.wait_for("here");
    let other = Running::open(world.command("sleep").arg("600").current_dir(&tree));
    let merged = world.pix(&["merge", "x"]);
    assert_has(&merged.stderr, &format!("Ended what general-x left running: sleep (pid {server})."));
    assert_eq!([server, person.pid, other.child.id()].map(is_alive), [false, true, true]);
    assert_has(&world.pix(&["report"]).ok(), "left running");
}
