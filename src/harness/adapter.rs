//! All that pix knows of one harness. Each harness's folder declares one `Adapter`.

use super::capability::{Capability, Support};
use super::config_folder::ConfigFolder;
use super::history::format::Format;
use super::launcher::{Launcher, Models};
use super::live::{Pace, Program};
use super::setup::Setup;
use crate::base::limits;
use crate::state::session::Harness;

pub struct Adapter {
    pub id: Harness,
    /// What to call it in a sentence.
    pub title: &'static str,
    /// It lacks those that are not listed.
    pub capabilities: &'static [(Capability, Support)],
    pub traits: Traits,
    pub format: &'static dyn Format,
    pub launcher: &'static dyn Launcher,
    pub setup: &'static dyn Setup,
    /// None for a harness that loads a bridge, and so needs no attendant.
    pub program: Option<&'static dyn Program>,
    /// None if pix cannot ask it which models it has.
    pub models: Option<&'static dyn Models>,
}

/// The ways in which harnesses differ that no command's success depends on.
#[derive(Clone, Copy)]
pub struct Traits {
    /// None for a harness that is always on, and has one folder.
    pub folder: Option<ConfigFolder>,
    /// It takes the arguments that `launch` handlers add, as they are.
    pub takes_handlers_args: bool,
    /// It resumes a session in any folder, and not only in the one that the session had.
    pub resumes_anywhere: bool,
    /// It writes a remark and the tool call that follows as two messages.
    pub splits_replies: bool,
    /// When a person clears a session, the new one takes its name.
    pub passes_name_on: bool,
    pub pace: Option<Pace>,
    /// Whether a message is short enough for it. A longer one goes into a file.
    pub takes_inline: fn(&str) -> bool,
    /// The flags that can only take something away, each alone or as `flag=value`. Those of `ToolLimits` always can.
    pub narrowing_flags: &'static [&'static str],
    /// A project's files that say what a session may do.
    pub permission_files: &'static [&'static str],
    /// A project's other files and folders that steer a session.
    pub rule_files: &'static [&'static str],
}

impl Traits {
    pub const USUAL: Self = Self {
        folder: None,
        takes_handlers_args: false,
        resumes_anywhere: false,
        splits_replies: false,
        passes_name_on: false,
        pace: None,
        takes_inline: |text| text.len() <= limits::INLINE_BYTES,
        narrowing_flags: &[],
        permission_files: &[],
        rule_files: &[],
    };
}

impl Adapter {
    pub fn support(&self, wanted: Capability) -> Option<Support> {
        self.capabilities.iter().find(|(capability, _)| *capability == wanted).map(|(_, support)| *support)
    }

    pub fn can(&self, wanted: Capability) -> bool {
        matches!(self.support(wanted), Some(Support::Yes | Support::Partly(_)))
    }
}
