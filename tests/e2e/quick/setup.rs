//! Installing, and where pix keeps its files.

use std::fs;

use crate::world::*;

#[test]
fn install_and_uninstall_can_be_repeated_and_spare_what_is_not_theirs() {
    let world = World::with_home("home");
    assert_eq!([(); 2].map(|()| world.json(&["install"])["changed"].take()), [true, false]);
    assert_eq!([(); 2].map(|()| world.json(&["uninstall"])["changed"].take()), [true, false]);
    assert_eq!(world.names_in(".pi/agent/extensions"), [""; 0]);

    let theirs = world.write(".pi/agent/extensions/pix/index.ts", "// a picture viewer");
    world.pix(&["install"]).fails(1, "pix did not write");
    world.pix(&["uninstall"]).fails(1, "pix did not write");
    assert_eq!(fs::read_to_string(theirs).unwrap(), "// a picture viewer");
}

#[test]
fn folders_follow_the_environment() {
    let world = World::with_home("home");
    let mut install = world.command("pix");
    install.arg("install").env("PI_CODING_AGENT_DIR", "~/agent").env("PIX_HOME", world.home.join("pix"));
    Running::start(&mut install, b"").finish().ok();
    assert_eq!(world.names_in(""), ["agent", "pix", "project"]);
    assert_eq!(world.names_in("agent/extensions"), ["pix"]);
}
