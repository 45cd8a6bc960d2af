//! Other machines: a second world, behind a real sshd on loopback.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use rustix::process::Signal;
use serde_json::json;

use crate::world::*;

struct Network {
    here: World,
    there: World,
    sshd: Running,
    port: u16,
    /// Accepts, and never says a word.
    _silent: TcpListener,
}

fn shell(world: &World, line: &str) -> String {
    Running::start(world.command("sh").args(["-ec", line]), b"").finish().ok()
}

impl Network {
    fn new() -> Self {
        Self::with_server_settings("")
    }

    fn with_server_settings(more: &str) -> Self {
        let (here, there) = (World::new(), World::new());
        let listen = || TcpListener::bind("127.0.0.1:0").unwrap();
        let port_of = |listener: &TcpListener| listener.local_addr().unwrap().port();
        let silent = listen();
        let (port, silent_port) = (port_of(&listen()), port_of(&silent));
        let (keys, home) = (here.home.display(), there.home.display());
        shell(&here, "for key in host user; do ssh-keygen -q -t ed25519 -N '' -f ~/$key; done");

        let variables = there
            .command("sh")
            .get_envs()
            .map(|(name, value)| format!("'{}={}' ", name.display(), value.unwrap().display()))
            .collect::<String>();
        let login = there.home.join("login");
        there.write_executable(&login, &format!("#!/bin/sh\necho \"$SSH_CONNECTION $SSH_ORIGINAL_COMMAND\" >>{home}/commands\ncd {home}\nexec env -i {variables} sh -c \"$SSH_ORIGINAL_COMMAND\"\n"));
        let settings = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {keys}/host\nAuthorizedKeysFile {keys}/user.pub\nStrictModes no\n\
             PidFile none\nPermitUserRC no\nSetEnv HOME={home}\nForceCommand {}\n{more}",
            login.display()
        );
        let settings = there.write("sshd_config", &settings);
        let sshd = shell(&there, "command -v test-sshd || command -v sshd");
        let sshd = Running::open(there.command(&sshd).args(["-D", "-e", "-f"]).arg(settings));
        until("sshd to listen", || TcpStream::connect(("127.0.0.1", port)).is_ok());

        // ssh takes the home folder from the user database, so only -F keeps it from the real one.
        here.write("ssh_config", &format!(
            "Host box\nPort {port}\nHost silent\nPort {silent_port}\nHost *\nHostName 127.0.0.1\nIdentityFile {keys}/user\n\
             UserKnownHostsFile {keys}/known\nStrictHostKeyChecking no\nLogLevel ERROR\n"
        ));
        let ssh = shell(&here, "command -v ssh");
        here.write_executable(
            &here.binary().with_file_name("ssh"),
            &format!("#!/bin/sh\necho \"$*\" >>{keys}/ssh_runs\nexec {ssh} -F {keys}/ssh_config \"$@\"\n"),
        );
        Self { here, there, sshd, port, _silent: silent }
    }

    /// Puts settings before the usual ones, which they then override.
    fn configure_client(&self, settings: &str) {
        let usual = std::fs::read_to_string(self.here.home.join("ssh_config")).unwrap();
        self.here.write("ssh_config", &format!("{settings}{usual}"));
    }

    /// How often pix has tried to connect.
    fn tries(&self) -> usize {
        std::fs::read_to_string(self.here.home.join("ssh_runs"))
            .unwrap_or_default()
            .matches("--relay")
            .count()
    }

    fn disconnect(&self) {
        let line = "for socket in $TMPDIR/pix-*/*; do [ ! -S $socket ] || ssh -S $socket -O exit box; done";
        Running::start(self.here.command("sh").args(["-c", line]), b"").finish();
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.disconnect();
        if std::thread::panicking() {
            eprintln!("{}", self.sshd.stderr.text());
        }
    }
}

#[test]
fn commands_run_there_over_one_connection_and_text_meets_no_shell() {
    let network = Network::new();
    let Network { here, there, .. } = &network;
    let pi = there.rpc("api", &[]);
    let nasty = "it's \"$(touch oops)\" `touch oops`; \\ $HOME\nsecond line";
    assert_eq!(here.pix(&["send", "box:api", nasty, "--wait"]).ok(), format!("echo: {nasty}"));
    here.pix_with_input(&["--host", "box", "send", "api", "--wait"], b"piped").ok();
    assert_eq!(prompts(&pi.session), [nasty, "piped"]);
    assert_eq!(here.json(&["--host", "box", "sessions"])[0]["id"], pi.session["id"]);
    here.pix(&["last", "box:nobody"]).fails(3, "nobody");
    here.pix(&["wait", "box:api", "local"]).fails(2, "different machines");
    here.pix(&["--host", "-oProxyCommand=x", "sessions"]).fails(2, "no machine's name");

    let commands = std::fs::read_to_string(there.home.join("commands")).unwrap();
    let distinct: std::collections::HashSet<_> = commands.lines().collect();
    assert_eq!((commands.lines().count(), distinct.len()), (4, 1), "{commands}");
}

#[test]
fn a_message_leaves_this_machine_only_if_no_session_here_has_the_name() {
    let network = Network::new();
    let Network { here, there, .. } = &network;
    let send = || here.pix(&["send", "box:api", "private"]);
    let (remote, first) = (there.scripted("api"), here.scripted("box:api"));
    send().ok();
    let second = here.scripted("box:api");
    send().fails(3, "matches 2 sessions");
    assert_eq!((here.states().len(), network.tries()), (1, 0));

    here.config("[remote]\nhosts = ['box']\n");
    send().ok();
    assert_eq!((here.states().len(), there.states().len()), (1, 1));
    for session in [remote, first, second] {
        session.quit();
    }
}

#[test]
fn listed_hosts_join_in_and_a_silent_one_costs_a_warning() {
    let network = Network::new();
    let Network { here, there, .. } = &network;
    let (_local, remote) = (here.rpc("local", &[]), there.rpc("api", &[]));
    here.ask("local", "zebra here");
    there.ask("api", "zebra there");
    here.pix(&["--host", "box", "sessions"]).ok();
    here.config("[remote]\nhosts = ['silent', 'box']\n");

    // On a busy machine box may miss the time limit too.
    let listed = eventually("box to answer in time", || {
        Some(here.pix(&["--json", "sessions"])).filter(|listed| !listed.stderr.contains("box did not answer"))
    });
    assert_has(&listed.stderr, "silent did not answer");
    let sessions = listed.json();
    assert_eq!((&sessions[0]["name"], &sessions[1]["host"]), (&json!("local"), &json!("box")));
    assert_eq!(here.pix(&["last", &text(&sessions[1]["short_id"])]).ok(), "echo: zebra there");
    assert_eq!(here.column(&["sessions", "--local"], "name"), ["local"]);

    let board = here.pane(&["pix", "board"]);
    board.wait_for("box:/");
    board.press("/");
    board.enter("api");
    board.wait_for("echo: zebra there");
    board.press("m");
    board.enter("from afar");
    board.wait_for("echo: from afar");
    assert_eq!(prompts(&remote.session), ["zebra there", "from afar"]);

    here.config("[remote]\nhosts = ['box']\ntimeout = '60s'\n");
    assert_eq!(here.column(&["search", "zebra", "--role", "user"], "name"), ["local", "api"]);
    let nothing_there = here.pix(&["search", "here"]);
    assert_eq!((nothing_there.code, nothing_there.stderr.as_str()), (Some(0), ""));
    network.disconnect();
    board.wait_for("box is unreachable");
    board.press("q");
    assert_eq!(board.exit_code(), 0);
}

#[test]
fn a_users_port_forwards_stay_off_and_control_path_none_is_respected() {
    let network = Network::new();
    let Network { here, there, .. } = &network;
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let forward = format!("LocalForward {0} {0}\nExitOnForwardFailure yes\n", taken.local_addr().unwrap());
    let usual = std::fs::read_to_string(here.home.join("ssh_config")).unwrap();
    let included = here.write("included", "ControlPath none\n");
    let connections_after_two_calls = |host: &str| {
        here.write("ssh_config", &format!("Host {host}\nInclude {}\n{usual}{forward}", included.display()));
        here.pix(&["--host", "box", "sessions"]).ok();
        here.pix(&["--host", "box", "sessions"]).ok();
        let commands = std::fs::read_to_string(there.home.join("commands")).unwrap();
        commands.lines().collect::<std::collections::HashSet<_>>().len()
    };
    assert_eq!(connections_after_two_calls("box"), 2);
    assert_eq!(connections_after_two_calls("another"), 3);
}

#[test]
fn input_output_and_exit_codes_are_as_they_are_here() {
    let network = Network::new();
    let Network { here, there, .. } = &network;
    let api = there.scripted("api");
    here.write("project/lines", "1\n2\n3\n");
    for command in ["pix send box:api \"task $n\"", "pix --host box eval 1"] {
        let line = format!("cat lines | while read n; do {command} >/dev/null 2>&1; echo $n; done");
        assert_eq!(shell(here, &line), "1\n2\n3");
    }
    assert_eq!(there.states().len(), 3);
    let readers = [
        "io.read('a')",
        "io.stdin:read()",
        "io.lines()()",
        "io.popen('cat'):read()",
        "pix.fs.read('/dev/stdin')",
    ];
    for reader in readers {
        assert_eq!(
            here.pix_with_input(&["--host", "box", "eval", reader], b"piped").ok(),
            "piped",
            "{reader}"
        );
    }
    for code in [127, 255] {
        let ended =
            here.pix(&["--host", "box", "eval", &format!("io.stderr:write('a\\0b') os.exit({code})")]);
        assert_eq!((ended.code, ended.stderr.as_str()), (Some(code), "a\0b"));
    }
    let loud =
        "pix --host box eval 'for i = 1, 3000 do print(i, (\"x\"):rep(99)) io.stderr:write(i, \"\\n\") end'";
    assert_eq!(shell(here, &format!("{loud} 2>&1 | (sleep 0.3; wc -l)")).trim(), "6000");
    let unwritable = Running::start(
        here.command("sh").args(["-c", "trap '' XFSZ; ulimit -f 0; pix --host box eval 1 >out"]),
        b"",
    );
    unwritable.finish().fails(1, "cannot write the output");
    there.write("later.lua", "pix.sleep(0.2) pix.fs.write('~/got', io.read('a'))");
    here.pix_with_input(&["--host", "box", "run", "--detach", "--name", "later", "later.lua"], b"kept").ok();
    until("the workflow's input", || std::fs::read(there.home.join("got")).is_ok_and(|got| got == b"kept"));

    let on_terminal = here.pane(&[
        "sh",
        "-c",
        r#"echo | pix --host box eval '"<" .. #pix.ui.printable("\27[1m") .. ">"'; cat"#,
    ]);
    assert_has(&on_terminal.wait_for(">"), "<0>");
    api.quit();
}

#[test]
fn a_message_arrives_whole_or_not_at_all_and_a_crowd_gets_through() {
    let network = Network::new();
    let Network { here, there, .. } = &network;
    let api = there.scripted("api");
    let mut sending = Running::open(here.command("pix").args(["send", "box:api"]));
    // It is more than all the buffers on the way hold, so the far end is reading by the time that this returns.
    sending.child.stdin.as_mut().unwrap().write_all(&vec![b'x'; 6 << 20]).unwrap();
    network.disconnect();
    until("it to notice", || sending.child.try_wait().unwrap().is_some());
    sending.finish().fails(1, "ended before the command did");
    until("the far end to go", || there.pids_in_role("--relay").is_empty());
    assert_eq!(there.states(), [""; 0]);

    let crowd: Vec<_> = (0..30).map(|n| here.start(&["send", "box:api", &format!("task {n}")])).collect();
    for sent in crowd.into_iter().map(Running::finish) {
        assert_eq!((sent.code, sent.stderr.as_str()), (Some(0), ""));
    }
    assert_eq!(there.states().len(), 30);
    api.quit();
}

#[test]
fn a_full_server_is_tried_again_even_if_ssh_is_told_to_say_nothing() {
    let network = Network::with_server_settings("MaxStartups 1\n");
    network.configure_client("LogLevel QUIET\n");
    let only_place = eventually("the server's greeting", || {
        let (mut connection, mut greeting) = (TcpStream::connect(("127.0.0.1", network.port)).ok()?, [0; 4]);
        connection.read_exact(&mut greeting).ok()?;
        (greeting == *b"SSH-").then_some(connection)
    });
    let mut asking = network.here.start(&["--host", "box", "eval", "1 + 1"]);
    until("a third try", || network.tries() > 2 || asking.child.try_wait().unwrap().is_some());
    drop(only_place);
    assert_eq!(asking.finish().ok(), "2");
}

#[test]
fn a_refused_login_is_not_taken_for_a_full_server() {
    let network = Network::new();
    network.here.write("user.pub", "");
    network.configure_client("BatchMode yes\nHost behind\nProxyJump box\n");
    let tries_at = |level: &str, machine: &str, reason: &str| {
        let before = network.tries();
        network.configure_client(&format!("LogLevel {level}\n"));
        network.here.pix(&["--host", machine, "eval", "1"]).fails(1, reason);
        network.tries() - before
    };
    assert_eq!(tries_at("INFO", "behind", "cannot reach behind"), 1);
    assert_eq!(tries_at("QUIET", "box", "Permission denied"), 2);
    assert_eq!(tries_at("QUIET", "behind", "cannot reach behind"), 2);
}

#[test]
fn a_time_limit_covers_a_machine_that_is_or_falls_silent() {
    let network = Network::new();
    let Network { here, there, .. } = &network;
    let api = there.scripted("api");
    // A listed name is not looked up in the index, whose first build could use up the time.
    here.config("[remote]\nhosts = ['box', 'silent']\n");
    let never_there = here.start(&["wait", "silent:api", "--timeout", "1"]);
    here.pix(&["send", "box:api", "hi", "--wait", "--timeout", "0"]).fails(124, "timed out");
    never_there.finish().fails(124, "waiting for silent");

    // On a busy machine the limit may pass before the command begins. Then it is tried with a longer one.
    let begin = |seconds: u32| {
        let code = format!("pix.fs.write('~/begun{seconds}', '') pix.sleep(600)");
        let mut waiting = here.start(&["--host", "box", "eval", &code, "--timeout", &seconds.to_string()]);
        let has_begun = || there.home.join(format!("begun{seconds}")).exists();
        until("it to begin or give up", || has_begun() || waiting.child.try_wait().unwrap().is_some());
        has_begun().then_some(waiting)
    };
    let waiting = [1, 3, 9, 27].into_iter().find_map(begin).expect("the command never began");
    let relays = there.pids_in_role("--relay");
    relays.iter().for_each(|relay| signal(*relay, Signal::STOP));
    waiting.stderr.wait_for("timed out");
    relays.iter().for_each(|relay| signal(*relay, Signal::CONT));
    waiting.finish().fails(124, "waiting for box");
    until("the far end to go", || there.pids_in_role("--relay").is_empty());
    api.quit();
}
