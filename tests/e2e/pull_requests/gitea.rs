//! A real Gitea on loopback. `scripts/test.sh --all` fetches it, and `tea`.

use std::collections::HashMap;
use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::process::Command;

use serde_json::{Value, json};

use super::Forge;
use crate::world::*;

const NOBODY: u32 = 65534;

struct Gitea {
    url: String,
    tokens: HashMap<&'static str, String>,
    _server: Running,
    _folder: tempfile::TempDir,
}

impl Gitea {
    fn start(world: &World) -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (url, config) = (format!("http://127.0.0.1:{port}"), folder.path().join("app.ini"));
        let settings = format!(
            "[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nROOT_URL={url}/\nDISABLE_SSH=true\nOFFLINE_MODE=true\n\
            [database]\nDB_TYPE=sqlite3\n[security]\nINSTALL_LOCK=true\n[cron.update_checker]\nENABLED=false\n\
            [api]\nMAX_RESPONSE_ITEMS=2\n[log]\nLEVEL=error\n"
        );
        std::fs::write(&config, settings).unwrap();
        // It refuses to run as root.
        let is_root = rustix::process::getuid().is_root();
        for path in [folder.path(), &config].iter().filter(|_| is_root) {
            chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let gitea = |args: &str| -> Command {
            let mut command = world.command(if is_root { "setpriv" } else { "env" });
            command.args(
                format!("--reuid {NOBODY} --regid {NOBODY} --clear-groups").split(' ').filter(|_| is_root),
            );
            command.current_dir(folder.path()).env("USER", "nobody");
            command.envs(["HOME", "TMPDIR", "GITEA_WORK_DIR"].map(|name| (name, folder.path())));
            command.args(["gitea", "--config"]).arg(&config).args(args.split(' '));
            command
        };
        let run = |args: &str| Running::start(&mut gitea(args), b"").finish().ok();
        run("migrate");
        let token_of = |user| {
            run(&format!(
                "admin user create --username {user} --password dummy-dummy --email {user}@example.com --must-change-password=false"
            ));
            (user, run(&format!("admin user generate-access-token -u {user} --scopes all --raw")))
        };
        let tokens = ["boss", "me", "writer", "stranger"].map(token_of).into();
        let server = Self { url, tokens, _server: Running::open(&mut gitea("web")), _folder: folder };
        until("Gitea to listen", || server.try_api("me", "GET", "user", Value::Null).is_some());
        server
    }

    fn try_api(&self, user: &str, method: &str, path: &str, body: Value) -> Option<Value> {
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}/api/v1/{path}", self.url));
        let request = request
            .header("Authorization", format!("token {}", self.tokens[user]))
            .header("Content-Type", "application/json");
        let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let answer = agent.run(request.body(body).unwrap()).ok()?.body_mut().read_to_string().unwrap();
        Some(serde_json::from_str(&answer).unwrap_or_default())
    }

    /// Gitea asks for patience while it works out whether a pull request can be merged.
    #[track_caller]
    fn api(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        eventually(path, || self.try_api(user, method, path, body.clone()))
    }
}

/// The repository is an organisation's, and the user is not its admin. `stranger` is in a team that only reads.
fn world_with_gitea() -> (World, Gitea) {
    let world = World::with_repository();
    let gitea = Gitea::start(&world);
    gitea.api("boss", "POST", "orgs", json!({ "username": "o" }));
    gitea.api("boss", "POST", "orgs/o/repos", json!({ "name": "r" }));
    for (right, members) in [("write", &["me", "writer"][..]), ("read", &["stranger"])] {
        let units = json!({ "repo.code": right, "repo.pulls": right, "repo.issues": "write" });
        let team = json!({ "name": right, "permission": right, "units_map": units, "includes_all_repositories": true });
        let id = gitea.api("boss", "POST", "orgs/o/teams", team)["id"].clone();
        members.iter().for_each(|user| {
            drop(gitea.api("boss", "PUT", &format!("teams/{id}/members/{user}"), Value::Null))
        });
    }
    world.config("[plugins.pr]\npoll = \"300ms\"\n");
    let remote = gitea.url.replace("://", &format!("://me:{}@", gitea.tokens["me"]));
    world.git(&["remote", "add", "origin", &format!("{remote}/o/r.git")]);
    world.git(&["push", "-u", "origin", "main"]);
    until("Gitea to take the push in", || gitea.api("me", "GET", "repos/o/r", Value::Null)["empty"] == false);
    world
        .pix(&["delegate", "task", "--pr"])
        .fails(1, "pix knows no forge at 127.0.0.1")
        .fails(1, "tea login add");
    let login = ["login", "add", "--name", "local", "--url", &gitea.url, "--token", &gitea.tokens["me"]];
    Running::start(world.command("tea").args(login), b"").finish().ok();
    (world, gitea)
}

impl Forge for Gitea {
    fn pulls(&self) -> Vec<Value> {
        self.api("me", "GET", "repos/o/r/pulls?state=all&sort=oldest", Value::Null)
            .as_array()
            .unwrap()
            .clone()
    }

    fn comment(&self, number: u64, user: &str, text: &str) {
        self.api(user, "POST", &format!("repos/o/r/issues/{number}/comments"), json!({ "body": text }));
    }

    fn comment_on_line(&self, number: u64, path: &str, text: &str) {
        let review =
            json!({ "event": "COMMENT", "comments": [{ "path": path, "body": text, "new_position": 1 }] });
        self.api("writer", "POST", &format!("repos/o/r/pulls/{number}/reviews"), review);
    }

    /// The one that fails is on the list's second page.
    fn fail_ci(&self, commit: &str) {
        for (name, state) in
            [("a", "success"), ("b", "pending"), ("unit", "failure"), ("y", "success"), ("z", "success")]
        {
            let status = json!({ "context": name, "state": state, "description": "1 of 9 failed" });
            self.api("writer", "POST", &format!("repos/o/r/statuses/{commit}"), status);
        }
    }

    fn squash_merge(&self, _: &World, number: u64) {
        self.api(
            "boss",
            "POST",
            &format!("repos/o/r/pulls/{number}/merge"),
            json!({ "Do": "squash", "delete_branch_after_merge": true }),
        );
    }

    fn close(&self, number: u64) {
        self.api("boss", "PATCH", &format!("repos/o/r/pulls/{number}"), json!({ "state": "closed" }));
    }

    fn open_issue(&self, title: &str, text: &str) -> u64 {
        self.api("stranger", "POST", "repos/o/r/issues", json!({ "title": title, "body": text }))["number"]
            .as_u64()
            .unwrap()
    }
}

#[test]
fn a_backlog_goes_from_its_tasks_to_merged_pull_requests() {
    let (world, gitea) = world_with_gitea();
    super::a_backlog_goes_from_its_tasks_to_merged_pull_requests(&world, &gitea);
}

#[test]
fn an_issue_becomes_a_task_and_its_pull_request_refers_to_it() {
    let (world, gitea) = world_with_gitea();
    super::an_issue_becomes_a_task_and_its_pull_request_refers_to_it(&world, &gitea);
}
