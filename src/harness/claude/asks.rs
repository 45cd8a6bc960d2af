//! The permission prompts that are open in a session, each with the hook that waits to answer it. It does no I/O.
//!
//! Claude Code shows the main agent's prompt while that hook runs, and the first answer counts. A subagent's prompt it
//! shows only once the hook has ended. So only one of pix and the terminal can answer that.

use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::oneshot;

use crate::base::error::Result;
use crate::harness::live::dialog;
use crate::state::session::Dialog;

/// A prompt that the terminal has not shown after this long was decided in some other way.
const SHOWING_WAIT: Duration = Duration::from_secs(2);
/// Their dialogs ask for more than yes or no.
const QUESTIONS: [&str; 2] = ["AskUserQuestion", "ExitPlanMode"];
/// How much of each end of a value is looked for on the screen.
const MATCHED_CHARACTERS: usize = 30;

struct Ask {
    dialog: Dialog,
    /// The tool and its input.
    call: [Value; 2],
    /// The terminal does not have it.
    is_held: bool,
    /// When the terminal got it, or was last seen waiting.
    seen: Instant,
    has_shown: bool,
    /// None once its hook has ended without an answer.
    decision: Option<oneshot::Sender<bool>>,
}

/// In the order in which the terminal got them.
#[derive(Default)]
pub struct Asks {
    open: Vec<Ask>,
    /// The question on the screen, without white space, if pix can read that.
    screen: String,
}

impl Asks {
    /// Returns its dialog's id, and where its answer arrives.
    pub fn add(&mut self, event: &Value, now: Instant) -> (String, oneshot::Receiver<bool>) {
        let ((decision, decided), dialog) = (oneshot::channel(), dialog_of(event));
        let (id, call, is_held) = (dialog.id.clone(), call_in(event), !event["agent_id"].is_null());
        self.open.push(Ask { dialog, call, is_held, seen: now, has_shown: false, decision: Some(decision) });
        (id, decided)
    }

    pub fn is_held(&self, id: &str) -> bool {
        self.open.iter().any(|ask| ask.is_held && ask.dialog.id == id)
    }

    /// Whether only the screen can tell which one the terminal shows.
    pub fn is_ambiguous(&self) -> bool {
        self.open.iter().filter(|ask| !ask.is_held).count() > 1
    }

    pub fn set_screen(&mut self, question: Option<Dialog>) {
        let words =
            question.into_iter().flat_map(|question| question.title.into_iter().chain(question.message));
        self.screen = squashed(&words.collect::<String>());
    }

    /// Ends a held prompt's hook, so that the terminal shows it.
    pub fn leave_to_terminal(&mut self, id: &str, now: Instant) {
        let Some(at) = self.open.iter().position(|ask| ask.dialog.id == id) else { return };
        let ask = self.open.remove(at);
        let dialog = Dialog { kind: "custom".into(), ..ask.dialog };
        self.open.push(Ask { dialog, is_held: false, seen: now, decision: None, ..ask });
    }

    pub fn answer(&mut self, id: &str, is_allowed: bool) -> Result<()> {
        self.drop_abandoned();
        let at = dialog::answerable(id, self.open.iter().map(|ask| &ask.dialog))?;
        self.open.remove(at).decision.into_iter().for_each(|decision| _ = decision.send(is_allowed));
        Ok(())
    }

    /// A hook goes on waiting after a person has answered in the terminal. So this is told when a tool has run.
    pub fn note_ran(&mut self, event: &Value) {
        let at = self.open.iter().position(|ask| !ask.is_held && ask.call == call_in(event));
        at.inspect(|at| drop(self.open.remove(*at)));
    }

    /// The prompt that a person is to answer next. `is_prompting` says that the terminal shows one.
    pub fn first(&mut self, is_prompting: bool, now: Instant) -> Option<Dialog> {
        self.drop_abandoned();
        if !is_prompting {
            self.open.retain(|ask| ask.is_held || (!ask.has_shown && now - ask.seen < SHOWING_WAIT));
            return self.open.iter().find(|ask| ask.is_held).map(|ask| ask.dialog.clone());
        }
        let in_terminal = self.open.iter_mut().filter(|ask| !ask.is_held);
        in_terminal.for_each(|ask| (ask.seen, ask.has_shown) = (now, true));
        let in_terminal = self.open.iter().filter(|ask| !ask.is_held);
        // Of those that match equally well, the last of the reversed list is the oldest.
        in_terminal.rev().max_by_key(|ask| self.likeness(&ask.call[1])).map(|ask| ask.dialog.clone())
    }

    /// When one that the terminal has not shown is to be dropped.
    pub fn next_look(&self) -> Option<Instant> {
        let unshown = self.open.iter().filter(|ask| !ask.is_held && !ask.has_shown);
        unshown.map(|ask| ask.seen + SHOWING_WAIT).filter(|at| *at > Instant::now()).min()
    }

    /// How many characters of a call's input are on the screen.
    fn likeness(&self, input: &Value) -> usize {
        let values = input.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
        let ends = values.map(squashed).flat_map(|value| {
            let skipped = value.chars().count().saturating_sub(MATCHED_CHARACTERS);
            [
                value.chars().take(MATCHED_CHARACTERS).collect::<String>(),
                value.chars().skip(skipped).collect(),
            ]
        });
        ends.filter(|end| self.screen.contains(end)).map(|end| end.len()).sum()
    }

    fn drop_abandoned(&mut self) {
        self.open.retain(|ask| !ask.decision.as_ref().is_some_and(oneshot::Sender::is_closed));
    }
}

fn squashed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn call_in(event: &Value) -> [Value; 2] {
    [event["tool_name"].clone(), event["tool_input"].clone()]
}

fn dialog_of(event: &Value) -> Dialog {
    let (tool, input) = (event["tool_name"].as_str().unwrap_or("a tool"), &event["tool_input"]);
    let fields = input.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    match QUESTIONS.contains(&tool) {
        true => Dialog { kind: "custom".into(), ..dialog::permission(tool.into(), fields) },
        false => dialog::permission(format!("Allow {tool}?"), fields),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn event(file: &str, agent: Option<&str>) -> Value {
        json!({ "tool_name": "Read", "tool_input": { "path": file }, "agent_id": agent })
    }

    fn shown(asks: &mut Asks, is_prompting: bool, now: Instant) -> Option<String> {
        asks.first(is_prompting, now).map(|dialog| format!("{} {}", dialog.kind, dialog.message.unwrap()))
    }

    #[test]
    fn of_several_prompts_it_shows_the_one_that_the_terminal_does() {
        let (mut asks, now) = (Asks::default(), Instant::now());
        let _hooks = ["/a", "/b", "/c"].map(|file| asks.add(&event(file, None), now));
        assert_eq!(shown(&mut asks, true, now).unwrap(), "confirm path: /a");
        asks.set_screen(dialog::from_screen("", "Read(/c)"));
        assert_eq!(shown(&mut asks, true, now).unwrap(), "confirm path: /c");
        ["/c", "/a"].iter().for_each(|file| asks.note_ran(&event(file, None)));
        assert_eq!(shown(&mut asks, true, now).unwrap(), "confirm path: /b");
        assert_eq!((shown(&mut asks, false, now), shown(&mut asks, true, now)), (None, None));
    }

    #[test]
    fn a_subagents_prompt_waits_in_pix_until_it_is_left_to_the_terminal() {
        let (mut asks, now) = (Asks::default(), Instant::now());
        let [(first, mut answer), (second, _hook)] =
            ["/a", "/b"].map(|file| asks.add(&event(file, Some("x")), now));
        let later = now + SHOWING_WAIT * 100;
        assert_eq!(shown(&mut asks, false, later).unwrap(), "confirm path: /a");
        asks.answer(&first, true).unwrap();
        assert_eq!(answer.try_recv(), Ok(true));
        asks.leave_to_terminal(&second, later);
        assert_eq!(shown(&mut asks, true, later).unwrap(), "custom path: /b");
        assert!(asks.answer(&second, true).is_err());
    }
}
