//! Says how long a session has been silent without a reason. The runner asks when it may have stalled.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::error::Result;
use crate::harness::live::event::Work;
use crate::harness::wire::frames::Silence;
use crate::harness::wire::link::Link;

/// For a harness that does not say when it will try a refused request again.
const LONGEST_RETRY_SECONDS: f64 = 3600.0;

#[derive(Debug, PartialEq, Serialize)]
struct Finding {
    /// In seconds, and zero while it waits for its provider.
    quiet: f64,
    tool: Option<String>,
    is_background: bool,
}

pub async fn probe(link: &Link) -> Result<Value> {
    Ok(json!(judge(link.ask("silence", ()).await?, Timestamp::now())))
}

fn judge(Silence { seconds, tool, refusal }: Silence, now: Timestamp) -> Finding {
    let retry = refusal.filter(|refusal| refusal.goes_on);
    let tool = tool.filter(|_| retry.is_none());
    let is_excused =
        retry.is_some_and(|retry| retry.until.map_or(seconds < LONGEST_RETRY_SECONDS, |until| until > now));
    let is_background = tool.as_deref() == Some(Work::Command.detail());
    Finding { quiet: if is_excused { 0.0 } else { seconds }, tool, is_background }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::refusal::{Refusal, RefusalKind};

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn only_a_retry_that_is_still_to_come_excuses_a_silence() {
        let quiet = |seconds, goes_on, until: Option<i64>| {
            let until = until.map(at);
            let refusal = Some(Refusal { kind: RefusalKind::Limit, reason: "429".into(), until, goes_on });
            judge(Silence { seconds, tool: None, refusal }, at(100)).quiet
        };
        assert_eq!([quiet(9000.0, true, Some(101)), quiet(900.0, true, None)], [0.0; 2]);
        assert_eq!([quiet(900.0, true, Some(99)), quiet(900.0, false, Some(101))], [900.0; 2]);
        assert_eq!(quiet(3600.0, true, None), 3600.0);
    }

    #[test]
    fn a_tool_is_named_and_a_background_command_is_told_from_others() {
        for (name, is_background) in [("bash", false), (Work::Command.detail(), true)] {
            let tool = Some(name.to_owned());
            let silence = Silence { seconds: 900.0, tool: tool.clone(), refusal: None };
            assert_eq!(judge(silence, at(0)), Finding { quiet: 900.0, tool, is_background });
        }
    }
}
