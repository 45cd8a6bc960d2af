//! A hermetic world for one test: its own home, environment, scripted model and tmux server.

mod attended;
mod background;
pub mod claude_files;
mod compiled;
mod harnesses;
mod history;
mod isolation;
mod model;
mod pi;
mod process;
mod scripted;
mod socket;
mod web;
mod windows;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

pub use self::attended::codex_command;
pub use self::background::{pid_of, shell, tool};
pub use self::history::{assistant, calling, user};
pub use self::isolation::isolated;
pub use self::model::Model;
pub use self::pi::{Pane, Rpc, normalised};
pub use self::process::{Outcome, Running, is_alive, own_processes, signal};
pub use self::scripted::{ScriptedBridge, state_frame};
pub use self::web::WebServer;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits for a condition, and returns what it yields.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        let checked = Instant::now();
        if let Some(found) = check() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        // A costly check must leave the processor to what it waits for.
        let pause = (3 * checked.elapsed()).max(started.elapsed() / 10);
        std::thread::sleep(pause.clamp(Duration::from_millis(5), Duration::from_millis(200)));
    }
}

#[track_caller]
pub fn until(what: &str, mut check: impl FnMut() -> bool) {
    eventually(what, || check().then_some(()));
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Under `scripts/test.sh --all`, tests that repeat a fault try it at more points.
pub fn is_long_run() -> bool {
    std::env::var("NEXTEST_PROFILE").is_ok_and(|profile| profile == "all")
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}")).to_owned()
}

pub fn json_lines(path: &Path) -> Vec<Value> {
    let content = fs::read(path).unwrap_or_default();
    content.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

pub struct World {
    pub home: PathBuf,
    model: OnceCell<Model>,
    /// Added to every program's environment.
    pub variables: Vec<(OsString, OsString)>,
    root: tempfile::TempDir,
}

impl World {
    /// With the bridge installed.
    pub fn new() -> Self {
        let world = Self::with_home("home");
        world.pix(&["install"]).ok();
        compiled::lend(&world.root.path().join("tmp/jiti"), &world.home);
        world
    }

    pub fn with_home(name: &str) -> Self {
        let root =
            tempfile::Builder::new().prefix("pix-").tempdir_in(fs::canonicalize("/tmp").unwrap()).unwrap();
        let home = root.path().join(name);
        for folder in [&home.join("project"), &root.path().join("bin"), &root.path().join("tmp")] {
            fs::create_dir_all(folder).unwrap();
        }
        let world = Self { home, model: OnceCell::new(), variables: Vec::new(), root };
        symlink(env!("CARGO_BIN_EXE_pix"), world.binary()).unwrap();
        world
    }

    /// Where `pix` is on this world's PATH.
    pub fn binary(&self) -> PathBuf {
        self.root.path().join("bin/pix")
    }

    pub fn command(&self, program: &str) -> Command {
        let (root, inherited) = (self.root.path().display(), std::env::var("PATH").unwrap());
        // Without the folders of an installed pix, which would stand in for a deleted one.
        let inherited: Vec<_> =
            inherited.split(':').filter(|folder| !Path::new(folder).join("pix").exists()).collect();
        let pi = std::env::var("PIX_TEST_PI").unwrap_or(format!("{ROOT}/node_modules/.bin"));
        let git = std::env::var("PIX_TEST_GIT").map(|folder| folder + ":").unwrap_or_default();
        let tools = format!("{git}{ROOT}/.tools/tests:{ROOT}/.tools/bin");
        let path = format!("{root}/bin:{pi}:{tools}:{}", inherited.join(":"));
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.home.join("project")).env("HOME", &self.home).env("PATH", path);
        command.env("TMPDIR", format!("{root}/tmp")).env("TMUX_TMPDIR", format!("{root}/tmp"));
        command.env("NODE_COMPILE_CACHE", format!("{}/node", env!("CARGO_TARGET_TMPDIR")));
        command.envs([
            ("LANG", "C.UTF-8"),
            ("TERM", "xterm-256color"),
            ("PI_OFFLINE", "1"),
            ("PI_TELEMETRY", "0"),
        ]);
        command.envs(self.variables.clone());
        command
    }

    pub fn model(&self) -> &Model {
        self.model.get_or_init(|| Model::start(self))
    }

    pub fn start(&self, args: &[&str]) -> Running {
        Running::start(self.command("pix").args(args), b"")
    }

    pub fn pix(&self, args: &[&str]) -> Outcome {
        self.start(args).finish()
    }

    pub fn pix_with_input(&self, args: &[&str], input: &[u8]) -> Outcome {
        Running::start(self.command("pix").args(args), input).finish()
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.pix(&[&["--json"], args].concat()).json()
    }

    #[track_caller]
    pub fn eval(&self, code: &str) -> String {
        self.pix(&["eval", code]).ok()
    }

    #[track_caller]
    pub fn ask(&self, target: &str, text: &str) -> String {
        self.pix(&["send", target, text, "--wait"]).ok()
    }

    /// Sends without waiting, and returns the message's id.
    #[track_caller]
    pub fn send(&self, target: &str, message: &str, mode: &str) -> String {
        text(&self.json(&["send", target, message, "--mode", mode])["id"])
    }

    /// Leaves the session in a run that lasts until the model releases `key`.
    pub fn occupy(&self, target: &str, key: &str) -> String {
        let id = self.send(target, &format!("@stall {key}\n@say done {key}"), "steer");
        self.model().wait_for_stall(key);
        id
    }

    pub fn sessions(&self) -> Vec<Value> {
        self.json(&["sessions", "--live"]).as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn session(&self, target: &str) -> Value {
        self.json(&["eval", &format!("pix.sessions.get([[{target}]])")])
    }

    #[track_caller]
    pub fn wait_for_status(&self, target: &str, status: &str) {
        until(status, || {
            self.pix(&["eval", &format!("pix.sessions.get([[{target}]]).status")]).stdout.trim() == status
        });
    }

    pub fn write(&self, path: &str, content: &str) -> PathBuf {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn write_executable(&self, path: &Path, content: &str) {
        let _ = fs::remove_file(path);
        fs::write(path, content).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn plugin(&self, name: &str, source: &str) -> PathBuf {
        self.write(&format!(".config/pix/plugins/{name}.lua"), source)
    }

    pub fn config(&self, content: &str) {
        self.write(".config/pix/config.toml", content);
    }

    /// Changes one of Pi's JSON files.
    pub fn edit_pi_file(&self, name: &str, edit: impl FnOnce(&mut Value)) {
        self.model();
        let path = self.home.join(".pi/agent").join(name);
        let mut value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        edit(&mut value);
        fs::write(path, value.to_string()).unwrap();
    }

    /// The names in a folder below the home.
    pub fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.home.join(folder)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Sockets, records and links, without the draft of a record that a running host is writing right now.
    pub fn traces(&self) -> Vec<String> {
        let hosts = self.host_pids();
        let mut names =
            [self.names_in(".local/state/pix/live"), self.names_in(".pi/session-control")].concat();
        names.retain(|name| !hosts.iter().any(|host| *name == format!(".{host}.json.{host}.tmp")));
        names
    }

    /// What the hosts have published.
    pub fn records(&self) -> Vec<Value> {
        let (folder, names) =
            (self.home.join(".local/state/pix/live"), self.names_in(".local/state/pix/live"));
        names
            .iter()
            .filter(|name| name.ends_with(".json"))
            .flat_map(|name| json_lines(&folder.join(name)))
            .collect()
    }

    pub fn host_pids(&self) -> Vec<u32> {
        let names = self.names_in(".local/state/pix/live");
        names
            .iter()
            .filter_map(|name| name.strip_suffix(".json")?.parse().ok())
            .filter(|pid| is_alive(*pid))
            .collect()
    }

    /// The pids of the processes `pix host ROLE`.
    pub fn pids_in_role(&self, role: &str) -> Vec<u32> {
        let all = process::own_processes(&self.home).into_iter();
        all.filter(|(_, words)| words.starts_with(role)).map(|(pid, _)| pid).collect()
    }

    pub fn state_db(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.home.join(".local/state/pix/state.db")).unwrap()
    }

    /// Makes state.db from one of `tests/samples`, and the SQL `changes`.
    pub fn load_sample(&self, name: &str, changes: &str) {
        let sample = fs::read_to_string(format!("{ROOT}/tests/samples/state_{name}.sql")).unwrap();
        self.state_db()
            .execute_batch(&(sample.replace("/home/user", self.home.to_str().unwrap()) + changes))
            .unwrap();
    }

    /// Holds state.db's write lock until the result is dropped.
    pub fn lock_state_db(&self) -> rusqlite::Connection {
        let db = self.state_db();
        db.execute_batch("BEGIN IMMEDIATE").unwrap();
        db
    }

    /// The states in state.db, in order of arrival.
    pub fn states(&self) -> Vec<String> {
        let db = self.state_db();
        let mut query = db.prepare("SELECT state FROM messages ORDER BY seq").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    #[track_caller]
    pub fn wait_for_states(&self, expected: &[&str]) {
        until(&format!("{expected:?}"), || self.states() == expected);
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = self.command("tmux").arg("kill-server").output();
        self.end_headless_sessions();
        self.end_codex_daemon();
        let (started, mut left) = (Instant::now(), process::own_processes(&self.home));
        while !left.is_empty() && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(15));
            left = process::own_processes(&self.home);
        }
        if std::thread::panicking() {
            let log = json_lines(&self.home.join(".local/state/pix/logs/hosts.log"));
            log.iter().take(20).for_each(|entry| eprintln!("{entry}"));
        } else {
            assert_eq!(left, [], "these processes outlived their work");
            if self.home.ends_with("home") {
                compiled::keep(&self.root.path().join("tmp/jiti"), &self.home);
            }
        }
    }
}

/// The user messages in a session's file, on all branches.
pub fn prompts(session: &Value) -> Vec<String> {
    let entries = json_lines(Path::new(session["file"].as_str().unwrap()));
    let users = entries.iter().map(|entry| &entry["message"]).filter(|message| message["role"] == "user");
    users.map(|message| text(&message["content"][0]["text"])).collect()
}

/// Keeps the extension `slow` in its handler for an event, until dropped.
pub struct Hold(PathBuf, PathBuf);

impl World {
    pub fn hold(&self, event: &str) -> Hold {
        Hold(
            self.write(&format!("project/hold-{event}"), ""),
            self.home.join(format!("project/held-{event}")),
        )
    }

    /// Waits for a process to write its pid into a file in the project.
    pub fn pid_in(&self, name: &str) -> u32 {
        eventually(name, || {
            fs::read_to_string(self.home.join("project").join(name)).ok()?.trim().parse().ok()
        })
    }

    /// The data of a request that a plugin handles, or null while there is none.
    pub fn request(&self, target: &str, kind: &str) -> Value {
        self.connect(target).request(serde_json::json!({ "type": kind }))["data"].take()
    }

    #[track_caller]
    pub fn wait_for_reply(&self, target: &str, kind: &str, expected: impl Into<Value>) {
        let expected = expected.into();
        until(&format!("{kind} to answer {expected}"), || self.request(target, kind) == expected);
    }
}

impl Hold {
    pub fn wait_until_held(&self) {
        until("the extension to be held", || self.1.exists());
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// One of the Pi extensions beside the tests.
pub fn extension(name: &str) -> String {
    format!("{ROOT}/tests/e2e/extensions/{name}.ts")
}
