//! A host without Pi, and hosts under a shell's limits.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};

use super::{Running, World};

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
        self.edit_pi_file("extensions/pix/manifest.json", |manifest| {
            manifest["binary"] = json!(self.binary())
        });
    }

    /// A host that has been greeted with this protocol version, for a session called `scripted`.
    pub fn scripted_host(&self, protocol: u32) -> Running {
        let host = Running::open(self.command("pix").arg("host"));
        let hello = json!({ "id": 1, "method": "hello", "params": {
            "protocol": protocol, "bridge": { "folder": "/nowhere" }, "instance": "one", "pid": host.child.id(), "mode": "rpc",
            "state": state_frame("at first")["params"], "mail": [], "start": {}, "handover": { "stuck": [], "guards": [] },
        }});
        host.feed(hello.to_string());
        host
    }
}

impl Running {
    pub fn feed(&self, line: impl AsRef<[u8]>) {
        let mut input = self.child.stdin.as_ref().unwrap();
        input.write_all(line.as_ref()).and_then(|()| input.write_all(b"\n")).unwrap();
    }
}
