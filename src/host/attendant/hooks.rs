//! Answers the harness's hooks, each of which connects, writes its event as one line, and reads to the end.

use std::rc::Rc;

use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::task::spawn_local;

use crate::base::lines::{Line, Lines};
use crate::base::{json, limits};
use crate::harness::live::Live;
use crate::harness::live::standing::Reports;

pub async fn serve(listener: UnixListener, live: Rc<dyn Live>, reports: Rc<Reports>) {
    while let Ok((stream, _)) = listener.accept().await {
        let (live, reports) = (live.clone(), reports.clone());
        spawn_local(async move {
            answer(stream, &*live).await;
            reports.wake.notify_one();
        });
    }
}

async fn answer(stream: UnixStream, live: &dyn Live) -> Option<()> {
    let (input, mut output) = stream.into_split();
    let mut lines = Lines::new(input, limits::FRAME_BYTES);
    let Line::Text(line) = lines.next().await.ok()?? else { return None };
    let event: Value = json::parse(&line).ok()?;
    tokio::select! {
        biased;
        reply = live.hook(event) => output.write_all(&json::line(&reply?)).await.ok(),
        _ = lines.next() => None,
    }
}
