//! From how a round ended to its answer, and from the rounds to the delegation's one result.

use super::event::Reading;
use super::round::{Answer, Ending, How, Round, Status, Verdict};
use super::state::{Delegation, Outcome};

const TEXT_BYTES: usize = 32 * 1024;
pub const PAST_DEADLINE: &str = "It reached its deadline, and was ended.";

impl Delegation {
    /// A final reply in the transcript counts even if the host never got to report it.
    pub(super) fn answer_to(&self, ending: &Ending, reading: Reading) -> Answer {
        let said = ending.text.clone();
        let (status, text) = match (ending.how, reading.replies) {
            (How::Deadline, _) => (Status::Stopped, Some(PAST_DEADLINE.into())),
            (_, Some(replies)) => (Status::Done, Some(replies)),
            (How::Answered, None) => (Status::Done, said),
            (How::Failed, None) => (Status::Failed, said),
            (How::Aborted | How::Settled, None) => (Status::Stopped, said),
            (How::CutOff, None) => (Status::Gone, None),
        };
        let text = self.capped(text.unwrap_or_default());
        Answer { status, text, stop_reason: ending.stop_reason.clone(), read_to: reading.read_to }
    }

    /// None while the result has to wait.
    pub(super) fn due_result(&self) -> Option<Outcome> {
        let has_check = self.assignment.check.is_some();
        // Unless a check or a push follows, the first good answer is the result, whatever else has been asked by then.
        let is_first_final = !has_check && self.assignment.pr.is_none();
        let first_answered = self.rounds.iter().find(|round| round.status() == Some(Status::Done));
        let round =
            first_answered.filter(|_| is_first_final).or(self.rounds.last().filter(|_| self.is_at_rest()))?;
        let answer = round.answer.as_ref().filter(|answer| answer.status != Status::Gone)?;
        let check = has_check.then(|| round.check.clone().unwrap_or_else(Verdict::skipped));
        let (status, text) = match (answer.status, &check) {
            (Status::Done, Some(verdict)) if verdict.skipped && self.is_past_deadline => {
                (Status::Stopped, self.replies_and_reason(round, PAST_DEADLINE))
            }
            (Status::Done, Some(verdict)) if verdict.skipped => (Status::Stopped, self.replies_up_to(round)),
            (Status::Done, Some(verdict)) if !verdict.passed => (Status::Failed, self.replies_up_to(round)),
            (Status::Done, _) if let Some(failure) = self.merge_failure() => {
                (Status::Failed, self.replies_and_reason(round, &failure.message))
            }
            (Status::Done, _) => (Status::Done, self.replies_up_to(round)),
            (status, _) => (status, self.replies_and_reason(round, &answer.text)),
        };
        Some(Outcome {
            status,
            text,
            cost: self.cost,
            stop_reason: answer.stop_reason.clone(),
            changes: self.changes.as_ref().map(|changes| changes.text.clone()),
            branch: self.changes.as_ref().and_then(|changes| changes.branch.clone()),
            check,
        })
    }

    /// "Fixed" after a failed check must not replace the report before it.
    fn replies_up_to(&self, last: &Round) -> String {
        let answers =
            self.rounds.iter().filter(|round| round.number <= last.number).flat_map(|round| &round.answer);
        let texts: Vec<_> = answers
            .filter(|answer| answer.status == Status::Done)
            .map(|answer| answer.text.as_str())
            .collect();
        match texts[..] {
            [only] => only.into(),
            _ => self.capped(texts.join("\n\n")),
        }
    }

    /// The text of a result whose last round ended badly. It keeps the answers of the rounds before that one.
    fn replies_and_reason(&self, last: &Round, reason: &str) -> String {
        match self.replies_up_to(last) {
            replies if replies.is_empty() => reason.into(),
            replies => format!("{reason}\n\nBefore that, it had answered:\n\n{replies}"),
        }
    }

    fn capped(&self, text: String) -> String {
        if text.len() <= TEXT_BYTES {
            return text;
        }
        let file = self.file.as_ref().map_or("the session's file".into(), |file| file.to_string_lossy());
        format!(
            "{}\n\n[Cut at 32 KiB of {} bytes. `pix show {}` prints all of it, and it is in {file}]",
            &text[..text.floor_char_boundary(TEXT_BYTES)],
            text.len(),
            self.session
        )
    }
}
