//! The thread that has the host's `SessionMail`, and with it SQLite, so that a locked `state.db` never holds up the socket.
//!
//! Tasks run one at a time, and come back in the order in which they were sent.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::thread;
use std::time::Instant;

use tokio::sync::{mpsc, oneshot};

use super::session_mail::{MailUpdate, SessionMail};
use crate::base::error::{Context, Result};
use crate::base::limits;
use crate::state::locks;

/// What the socket's thread, which has a `T`, does with a task's result.
pub type Sequel<T> = Box<dyn FnOnce(&T)>;
type Work = Box<dyn FnOnce(&mut SessionMail) + Send>;

pub struct MailThread<T> {
    tasks: std::sync::mpsc::Sender<(Instant, Work)>,
    /// One for each task that has not come back.
    sequels: RefCell<VecDeque<Sequel<T>>>,
}

impl<T> MailThread<T> {
    /// The receiver gets an update after each task. Call `next_sequel` for each.
    pub fn start(mut mail: SessionMail) -> Result<(Self, mpsc::UnboundedReceiver<MailUpdate>)> {
        let (tasks, to_do) = std::sync::mpsc::channel::<(Instant, Work)>();
        let (report, reports) = mpsc::unbounded_channel();
        let serve = move || {
            for (sent, work) in to_do {
                // Counted from when it was sent, or each task in line would add its own wait to the next one's.
                let end = (sent + limits::LOCK_WAIT).max(Instant::now() + locks::USUAL_WAIT);
                let update = locks::waiting_until(end, || {
                    mail.storage.follow_file();
                    work(&mut mail);
                    mail.report_state();
                    mail.take_update()
                });
                let _ = report.send(update);
            }
        };
        thread::Builder::new().name("mail".into()).spawn(serve).context(|| "cannot start".into())?;
        Ok((Self { tasks, sequels: RefCell::default() }, reports))
    }

    pub fn send<R: Send + 'static>(
        &self,
        work: impl FnOnce(&mut SessionMail) -> R + Send + 'static,
        then: impl FnOnce(&T, R) + 'static,
    ) {
        let (finish, mut finished) = oneshot::channel();
        self.sequels.borrow_mut().push_back(Box::new(move |owner| {
            if let Ok(result) = finished.try_recv() {
                then(owner, result);
            }
        }));
        let _ = self.tasks.send((Instant::now(), Box::new(|mail| drop(finish.send(work(mail))))));
    }

    /// `send`, for a caller that waits until `then` has run. The task goes on if the caller is dropped.
    pub async fn finish<R: Send + 'static>(
        &self,
        work: impl FnOnce(&mut SessionMail) -> R + Send + 'static,
        then: impl FnOnce(&T, R) + 'static,
    ) {
        let (done, is_done) = oneshot::channel();
        self.send(work, |owner, result| {
            then(owner, result);
            let _ = done.send(());
        });
        let _ = is_done.await;
    }

    /// Resolves once every task that has been sent so far has come back.
    pub async fn drained(&self) {
        self.finish(|_| (), |_, ()| ()).await;
    }

    pub fn next_sequel(&self) -> Option<Sequel<T>> {
        self.sequels.borrow_mut().pop_front()
    }
}
