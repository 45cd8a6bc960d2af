//! A host without Pi, and hosts under a shell's limits.

use std::cell::{Cell, RefCell};
use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use super::{Running, World, eventually, text, until};

pub fn state_frame(dialog: &str) -> Value {
    let session = json!({ "id": "scripted-id", "name": "scripted", "cwd": "/", "messages": 0, "cost": 0, "tokens": {},
        "started_at": 0, "updated_at": 0 });
    json!({ "method": "state", "params": { "activity": "busy", "steered": false, "dialog": dialog, "session": session } })
}

impl World {
    /// From now on pix runs after this line of shell, such as `ulimit -d 100000`. So do the hosts that Pi starts.
    pub fn confine(&self, line: &str) {
        fs::remove_file(self.binary()).unwrap();
        self.write_executable(
            &self.binary(),
            &format!("#!/bin/sh\n{line}\nexec {} \"$@\"\n", env!("CARGO_BIN_EXE_pix")),
        );
        let path = self.home.join(".pi/agent/extensions/pix/manifest.json");
        let mut manifest: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        manifest["binary"] = json!(self.binary());
        fs::write(path, manifest.to_string()).unwrap();
    }

    /// A host that has been greeted with this protocol version, for a session called `scripted`.
    pub fn scripted_host(&self, protocol: u32) -> Running {
        self.greeted_host(protocol, state_frame("at first")["params"].take())
    }

    /// An idle session, once it is listed as such.
    pub fn scripted(&self, name: &str) -> ScriptedBridge {
        let id = format!("{name}-{}", self.host_pids().len())
            .replace(|odd: char| !odd.is_ascii_alphanumeric(), "-");
        let mut state = state_frame("")["params"].take();
        (state["dialog"], state["activity"]) = (Value::Null, "idle".into());
        (state["session"]["id"], state["session"]["name"]) = (id.as_str().into(), name.into());
        state["session"]["file"] = json!(self.home.join(format!("{id}.jsonl")));
        let host = self.greeted_host(1, state.clone());
        host.stdout.wait_for("short_id");
        let session = self.idle_session_of(host.child.id());
        ScriptedBridge { host, session, state: state.into(), deliveries: Cell::new(0) }
    }

    /// As the attendant of a later pix would start it.
    pub fn host_of_harness(&self, harness: &str) -> Running {
        self.host_greeted_with(1, state_frame("at first")["params"].take(), json!({ "harness": harness }))
    }

    fn greeted_host(&self, protocol: u32, state: Value) -> Running {
        self.host_greeted_with(protocol, state, Value::Null)
    }

    fn host_greeted_with(&self, protocol: u32, state: Value, attended: Value) -> Running {
        let host = Running::open(self.command("pix").arg("host"));
        let hello = json!({ "id": 1, "method": "hello", "params": {
            "protocol": protocol, "bridge": { "folder": "/nowhere" }, "instance": host.child.id().to_string(), "pid": host.child.id(), "mode": "rpc",
            "seat": attended, "state": state, "mail": [], "start": {}, "started": {}, "handover": { "stuck": [], "guards": [] },
        }});
        host.feed(hello.to_string());
        host
    }
}

/// A real host, with the test in the place of Pi and its bridge.
pub struct ScriptedBridge {
    pub host: Running,
    /// As it was listed at the start.
    pub session: Value,
    state: RefCell<Value>,
    deliveries: Cell<usize>,
}

impl ScriptedBridge {
    /// The parameters of each call of that method so far.
    pub fn calls(&self, method: &str) -> Vec<Value> {
        self.frames(method).into_iter().map(|mut frame| frame["params"].take()).collect()
    }

    pub fn frames(&self, method: &str) -> Vec<Value> {
        let frames = self.host.stdout.text();
        let frames = frames.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        frames.filter(|frame| frame["method"] == method).collect()
    }

    pub fn set_activity(&self, activity: &str) {
        self.state.borrow_mut()["activity"] = activity.into();
        self.host.feed(json!({ "method": "state", "params": *self.state.borrow() }).to_string());
    }

    pub fn report(&self, delivery: &Value, state: &str, text: Option<&str>) {
        let report = json!({ "ids": [delivery["id"]], "state": state, "text": text });
        self.host.feed(json!({ "method": "mail", "params": report }).to_string());
    }

    /// Waits for the host to hand over its next message.
    #[track_caller]
    pub fn offered(&self) -> Value {
        let count = self.deliveries.replace(self.deliveries.get() + 1);
        eventually("a message to be handed over", || self.calls("deliver").into_iter().nth(count))
    }

    /// Takes the next message into a run.
    #[track_caller]
    pub fn take(&self) -> Value {
        let delivery = self.offered();
        self.set_activity("running");
        self.report(&delivery, "admitted", None);
        self.report(&delivery, "delivered", None);
        delivery
    }

    pub fn settle(&self, delivery: &Value, state: &str, text: &str) {
        self.set_activity("idle");
        self.report(delivery, state, Some(text));
    }

    /// Answers the next message as the scripted model would.
    #[track_caller]
    pub fn echo(&self) {
        let delivery = self.take();
        self.settle(&delivery, "answered", &format!("echo: {}", text(&delivery["text"])));
    }

    pub fn wait_for_call(&self, method: &str) {
        until(method, || !self.calls(method).is_empty());
    }

    pub fn quit(self) {
        self.host.feed(json!({ "method": "shutdown", "params": { "reason": "quit" } }).to_string());
        self.host.finish().ok();
    }
}

impl Running {
    pub fn feed(&self, line: impl AsRef<[u8]>) {
        let mut input = self.child.stdin.as_ref().unwrap();
        input.write_all(line.as_ref()).and_then(|()| input.write_all(b"\n")).unwrap();
    }
}
