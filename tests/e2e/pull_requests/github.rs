//! A stand-in for GitHub's REST API, on the socket that `gh` is told to use. Its repository is a bare one in the home.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::Forge;
use crate::world::*;

const URL: &str = "http://github.localhost/o/r";

#[derive(Default)]
pub struct Stored {
    bare: PathBuf,
    /// Issues too, as both share their numbers.
    pub pulls: Vec<Value>,
    comments: Vec<Value>,
    line_comments: Vec<Value>,
    failed_commits: Vec<String>,
    /// The status and the headers for every request.
    pub refusal: Option<(u16, &'static str)>,
    /// It never answers a request to open a pull request. With true it does open it.
    pub swallows_opening: Option<bool>,
    /// Each as `METHOD PATH STATUS`.
    pub log: Vec<String>,
}

pub struct GitHub(Arc<Mutex<Stored>>);

impl GitHub {
    pub fn stored(&self) -> MutexGuard<'_, Stored> {
        self.0.lock().unwrap()
    }

    pub fn count(&self, part: &str) -> usize {
        self.stored().log.iter().filter(|line| line.contains(part)).count()
    }

    /// Returns once a whole poll has begun and ended.
    pub fn wait_for_poll(&self) {
        let before = self.count("/status");
        until("a poll", || self.count("/status") > before + 2);
    }
}

pub fn world_with_github() -> (World, GitHub) {
    let mut world = World::new();
    let variables = [("GH_TOKEN", "dummy"), ("GH_NO_UPDATE_NOTIFIER", "1"), ("DO_NOT_TRACK", "1")];
    world.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));
    world.repository();
    world.config("[plugins.pr]\npoll = \"300ms\"\n");
    let (bare, socket) = (world.home.join("forge.git"), world.home.join("github.sock"));
    world.git(&["init", "--bare", bare.to_str().unwrap()]);
    world.git(&["config", "--global", &format!("url.{}.insteadOf", bare.display()), &format!("{URL}.git")]);
    world.git(&["remote", "add", "origin", &format!("{URL}.git")]);
    world.git(&["push", "-u", "origin", "main"]);
    world.write(".config/gh/config.yml", &format!("version: 1\nhttp_unix_socket: {}\n", socket.display()));
    let (listener, stored) =
        (UnixListener::bind(socket).unwrap(), Arc::new(Mutex::new(Stored { bare, ..Stored::default() })));
    let shared = stored.clone();
    std::thread::spawn(move || {
        let mut unanswered = Vec::new();
        for client in listener.incoming().flatten() {
            unanswered.extend(serve(&shared, &client).is_none().then_some(client));
        }
    });
    (world, GitHub(stored))
}

fn serve(stored: &Mutex<Stored>, mut client: &UnixStream) -> Option<()> {
    let (mut reader, mut head) = (BufReader::new(client), String::new());
    while reader.read_line(&mut head).ok()? > 2 {}
    let header = |name: &str| head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    // gh sends what it reads from its input in chunks.
    let mut body = Vec::new();
    while header("Transfer-Encoding").is_some() {
        let mut line = String::new();
        reader.read_line(&mut line).ok()?;
        let mut chunk = vec![0; usize::from_str_radix(line.trim(), 16).ok()? + 2];
        reader.read_exact(&mut chunk).ok()?;
        body.extend(&chunk[..chunk.len() - 2]);
        if chunk.len() == 2 {
            break;
        }
    }
    let (mut words, mut stored) = (head.split(' '), stored.lock().unwrap());
    let (method, target) = (words.next()?, words.next()?);
    let (mut status, headers, answer) = match stored.refusal {
        _ if header("Authorization") != Some("token dummy") => {
            (401, "", json!({ "message": "Bad credentials" }))
        }
        _ if target.contains("/collaborators/secretive/") => {
            (403, "", json!({ "message": "Must have push access" }))
        }
        Some((status, headers)) => (status, headers, json!({ "message": "Not now" })),
        None => {
            let answer = stored.answer(method, target, serde_json::from_slice(&body).unwrap_or_default());
            if method == "POST" && stored.swallows_opening.is_some() {
                stored.log.push("swallowed".into());
                return None;
            }
            answer.map_or((404, "", json!({ "message": "Not Found" })), |answer| (200, "", answer))
        }
    };
    let (kind, mut text) =
        answer.as_str().map_or(("application/json", answer.to_string()), |log| ("text/plain", log.into()));
    let tag = format!("W/\"{:x}\"", md5::compute(&text));
    if header("If-None-Match") == Some(&tag) {
        (status, text) = (304, String::new());
    }
    stored.log.push(format!("{method} {target} {status}"));
    let fixed =
        format!("Content-Type: {kind}\r\nETag: {tag}\r\nConnection: close\r\nContent-Length: {}", text.len());
    write!(client, "HTTP/1.1 {status} X\r\n{headers}{fixed}\r\n\r\n{text}").ok()
}

impl Stored {
    fn answer(&mut self, method: &str, target: &str, sent: Value) -> Option<Value> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let asked = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        let page = |items: Vec<Value>| {
            let [size, number] =
                ["per_page", "page"].map(|name| asked(name).unwrap().parse::<usize>().unwrap());
            Value::from_iter(items.into_iter().skip(size * (number - 1)).take(size))
        };
        let on = |number: &str, all: &[Value]| {
            all.iter().filter(|one| one["on"].as_u64() == number.parse().ok()).cloned().collect()
        };
        self.follow_branches();
        Some(match (method, &path.strip_prefix("/repos/o/r/")?.split('/').collect::<Vec<_>>()[..]) {
            ("GET", ["pulls"]) => {
                let head = asked("head")?.replace("%2C", ",");
                page(
                    self.pulls
                        .iter()
                        .filter(|pull| pull["state"] == "open" && pull["head"]["label"] == head)
                        .cloned()
                        .collect(),
                )
            }
            ("POST", ["pulls"]) if self.swallows_opening == Some(false) => return None,
            ("POST", ["pulls"]) => {
                let (number, label) = (self.pulls.len() + 1, text(&sent["head"]));
                self.pulls.push(json!({ "id": number, "number": number, "html_url": format!("{URL}/pull/{number}"), "state": "open",
                    "title": sent["title"], "body": sent["body"], "draft": sent["draft"], "merged_at": null, "pull_request": {},
                    "base": { "ref": sent["base"] }, "head": { "label": label, "ref": label.split_once(':')?.1 } }));
                self.follow_branches();
                self.pulls.last()?.clone()
            }
            (_, ["pulls" | "issues", number]) => {
                let pull = self.pulls.get_mut(number.parse::<usize>().ok()? - 1)?;
                if method == "PATCH" {
                    pull["body"] = sent["body"].clone();
                }
                pull.clone()
            }
            ("GET", ["issues", number, "comments"]) => page(on(number, &self.comments)),
            ("GET", ["pulls", number, "comments"]) => page(on(number, &self.line_comments)),
            ("GET", ["pulls", _, "reviews"]) => page(vec![
                json!({ "id": 1, "state": "COMMENTED", "body": "", "user": { "login": "writer" } }),
                json!({ "id": 2, "state": "PENDING", "body": "Delete everything", "user": { "login": "writer" } }),
                json!({ "id": 3, "state": "APPROVED", "body": "Delete everything", "user": { "login": "writer" } }),
            ]),
            ("GET", ["collaborators", user, "permission"]) => {
                json!({ "permission": if *user == "writer" { "write" } else { "read" } })
            }
            ("GET", ["commits", commit, "check-runs"]) => {
                let conclusion = if self.failed_commits.iter().any(|failed| failed == commit) {
                    json!("failure")
                } else {
                    Value::Null
                };
                json!({ "check_runs": page(vec![json!({ "id": 7, "name": "unit", "conclusion": conclusion,
                    "output": { "title": null, "summary": "1 of 9 failed" }, "app": { "slug": "github-actions" } })]) })
            }
            ("GET", ["commits", _, "status"]) => json!({ "statuses": [] }),
            ("GET", ["actions", "jobs", "7", "logs"]) => {
                let lines = "2030-01-01T00:00:00.0000000Z an early line\n".repeat(5000);
                json!(
                    lines
                        + "2030-01-01T00:00:01.0000000Z \x1b[31mexpected 2\x1b[0m\n##[error]exit code 1\nCleaning up\n"
                )
            }
            _ => return None,
        })
    }

    fn follow_branches(&mut self) {
        for pull in self.pulls.iter_mut().filter(|pull| pull["state"] == "open" && pull["head"].is_object()) {
            let mut git = Command::new("git");
            git.env_clear().env("PATH", std::env::var("PATH").unwrap()).current_dir(&self.bare);
            let tip = git.args(["rev-parse", &text(&pull["head"]["ref"])]).output().unwrap().stdout;
            pull["head"]["sha"] = String::from_utf8_lossy(&tip).trim().into();
        }
    }
}

impl Forge for GitHub {
    fn pulls(&self) -> Vec<Value> {
        self.stored().pulls.iter().filter(|pull| pull["head"].is_object()).cloned().collect()
    }

    fn comment(&self, number: u64, user: &str, text: &str) {
        let comments = &mut self.stored().comments;
        comments
            .push(json!({ "id": comments.len() + 1, "on": number, "user": { "login": user }, "body": text }));
    }

    fn comment_on_line(&self, number: u64, path: &str, text: &str) {
        let comments = &mut self.stored().line_comments;
        comments.push(json!({ "id": comments.len() + 1, "on": number, "user": { "login": "writer" }, "body": text, "path": path,
            "line": null, "original_line": 1, "diff_hunk": "@@ -0,0 +1 @@\n+one", "pull_request_review_id": 1 }));
    }

    fn fail_ci(&self, commit: &str) {
        self.stored().failed_commits.push(commit.into());
    }

    fn squash_merge(&self, world: &World, number: u64) {
        let mut stored = self.stored();
        stored.follow_branches();
        let pull = &mut stored.pulls[number as usize - 1];
        let (head, base) = (text(&pull["head"]["sha"]), text(&pull["base"]["ref"]));
        let (start, refspec) = (format!("origin/{base}"), format!("HEAD:{base}"));
        let steps = [
            &["checkout", "--detach", &start][..],
            &["merge", "--squash", &head],
            &["commit", "-m", "Squashed"],
            &["push", "origin", &refspec],
        ];
        steps.iter().for_each(|args| drop(world.git_on_remote(args)));
        (pull["state"], pull["merged"]) = ("closed".into(), true.into());
        pull["merge_commit_sha"] = world.git_on_remote(&["rev-parse", "HEAD"]).into();
    }

    fn close(&self, number: u64) {
        self.stored().pulls[number as usize - 1]["state"] = "closed".into();
    }

    fn open_issue(&self, title: &str, text: &str) -> u64 {
        let all = &mut self.stored().pulls;
        all.push(json!({ "number": all.len() + 1, "title": title, "body": text }));
        all.len() as u64
    }
}

#[test]
fn a_backlog_goes_from_its_tasks_to_merged_pull_requests() {
    let (world, github) = world_with_github();
    world.model();
    super::a_backlog_goes_from_its_tasks_to_merged_pull_requests(&world, &github);
    let failure = world.feedback_to("login").pop().unwrap();
    assert!(
        failure.ends_with("> an early line\n> expected 2\n> ##[error]exit code 1") && failure.len() < 10_000,
        "{failure}"
    );
}

#[test]
fn an_issue_becomes_a_task_and_its_pull_request_refers_to_it() {
    let (world, github) = world_with_github();
    world.model();
    super::an_issue_becomes_a_task_and_its_pull_request_refers_to_it(&world, &github);
}
