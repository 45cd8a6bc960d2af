//! Gives words to a question that the harness shows and does not describe.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tokio::task::spawn_local;

use crate::harness::live::dialog::{self, AT_START, ON_SCREEN};
use crate::harness::live::standing::Reports;
use crate::state::session::Dialog;
use crate::window::layers;

/// A harness says that it waits a moment before it describes its question, and a moment after that has been answered.
const DESCRIPTION_WAIT: Duration = Duration::from_millis(400);
/// One question may follow another without a sign.
const READ_AGAIN: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Screen {
    read_at: Option<Instant>,
    /// None until the screen has been read, or has turned out to be unreadable.
    question: Rc<RefCell<Option<Dialog>>>,
}

impl Screen {
    /// The dialog to show for the one that the harness has reported.
    pub fn shown(
        &mut self,
        open: Option<&Dialog>,
        has_terminal: bool,
        reports: &Rc<Reports>,
    ) -> Option<Dialog> {
        let Some(bare) = open.filter(|dialog| [ON_SCREEN, AT_START].contains(&&*dialog.id)).cloned() else {
            *self = Self::default();
            return open.cloned();
        };
        if self.read_at.is_none_or(|at| has_terminal && at.elapsed() > READ_AGAIN) {
            self.read_at = Some(Instant::now());
            let (question, reports) = (self.question.clone(), reports.clone());
            spawn_local(async move {
                tokio::time::sleep(DESCRIPTION_WAIT).await;
                let screen = if has_terminal { layers::own_screen().await } else { None };
                let read = screen.and_then(|screen| dialog::from_screen(&bare.id, &screen));
                question.replace(Some(read.unwrap_or(bare)));
                reports.wake.notify_one();
            });
        }
        let read = self.question.borrow().clone().filter(|read| open.is_some_and(|open| open.id == read.id));
        read.or_else(|| open.filter(|open| open.id == AT_START).cloned())
    }
}
