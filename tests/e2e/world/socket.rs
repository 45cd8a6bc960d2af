//! A client of the wire protocol that shares no code with pix's.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use serde_json::Value;

use super::{PATIENCE, World};

pub struct Socket {
    pub stream: UnixStream,
    reader: BufReader<UnixStream>,
}

impl World {
    /// Connects as the session-control extension's clients do, by a session's name.
    pub fn connect(&self, name: &str) -> Socket {
        let stream =
            UnixStream::connect(self.home.join(format!(".pi/session-control/{name}.alias"))).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Socket { reader: BufReader::new(stream.try_clone().unwrap()), stream }
    }
}

impl Socket {
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.stream.write_all(bytes.as_ref()).unwrap();
    }

    /// Null at the end of the stream.
    pub fn read(&mut self) -> Value {
        let mut line = String::new();
        self.reader.read_line(&mut line).unwrap();
        if line.is_empty() { Value::Null } else { serde_json::from_str(&line).unwrap() }
    }

    pub fn request(&mut self, request: Value) -> Value {
        self.write(format!("{request}\n"));
        self.read()
    }
}
