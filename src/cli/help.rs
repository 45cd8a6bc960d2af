//! `pix --help` with the commands of a working day, and `pix help --all` with the rest.

use std::collections::BTreeMap;

use clap::{Arg, Command};

use crate::base::{VERSION, text};
use crate::plugin::command::parser::{self, Syntax, json_flag};
use crate::plugin::command::{Headline, Spec, TOOLS_GROUP, details};
use crate::ui::Style;
use crate::ui::table::Canvas;

const ABOUT: &str = "Message, search and delegate to sessions of Pi, Claude Code and Codex.";
const START: &str = "\
Usage: pix [--json] [--host MACHINE] COMMAND [ARGS]

  pix send api \"Which port do you listen on?\" --wait
  pix delegate \"Fix the login test\" --worktree --label login
  pix backlog TODO.md --check \"npm test\" --merge";
/// In the order in which a person meets them. Together with the user's `FEW`, they must stay within 25.
const FRONT: [(&str, &str); 22] = [
    ("sessions", "List the sessions"),
    ("board", "Follow them all, and review their work"),
    ("last", "Print a session's last answer"),
    ("send", "Send a message, and get its answer"),
    ("btw", "Ask without interrupting"),
    ("spawn", "Start a session in the background"),
    ("attach", "Go to a session, or open a closed one"),
    ("answer", "Answer a session's dialog"),
    ("stop", "End sessions"),
    ("delegate", "Give one task to a new session"),
    ("backlog", "Work through a Markdown list of tasks"),
    ("delegations", "List the tasks, or show a result"),
    ("diff", "Show what a delegate has changed"),
    ("merge", "Check its work and land it"),
    ("discard", "Throw its work away"),
    ("report", "Tell what happened while you were away"),
    ("search", "Search all conversations"),
    ("stats", "Add up the costs"),
    ("run", "Run a Lua script"),
    ("plugin", "Write and install plugins"),
    ("install", "Add pix to Pi, Claude Code or Codex"),
    ("doctor", "Check the set-up"),
];
const TARGETS: &str = "\
A TARGET is a session's name, its id or an end of it, `.` or MACHINE:TARGET.";
const MORE: &str = "`pix help COMMAND` explains one command, and `pix help --all` lists them all.";

/// The groups that plugins make up follow these.
const GROUPS: [&str; 7] = ["See", "Message", "Control", "Delegate", "History", "Automate", "Set up"];
const NO_GROUP: &str = "Plugins";
const HEADING_COLUMNS: usize = 10;
const FRONT_NAME_COLUMNS: usize = 11;
const NAME_COLUMNS: usize = 17;
/// Up to this many of the user's own commands join the front. More are only counted.
const FEW: usize = 3;

/// The flags that go before a command.
pub fn top_level() -> Command {
    let machine = Arg::new("host").long("host").value_name("MACHINE");
    Command::new("pix")
        .version(VERSION)
        .about(ABOUT)
        .after_help(TARGETS)
        .no_binary_name(true)
        .disable_help_subcommand(true)
        .arg(json_flag())
        .arg(machine.help("Run the command on another machine, through ssh"))
}

/// For the manual's first page.
pub fn with_commands(specs: &[Spec]) -> Command {
    top_level().subcommands(
        specs.iter().map(|spec| Command::new(spec.name.clone()).about(spec.summary().to_owned())),
    )
}

/// `pix help COMMAND`
pub fn whole(spec: &Spec) -> Command {
    details::add_to(parser::build(spec, &format!("pix {}", spec.name), Syntax::Shell), spec)
}

pub fn overview(commands: Vec<Headline>, canvas: Canvas) -> String {
    let room = canvas.width.unwrap_or(usize::MAX).saturating_sub(HEADING_COLUMNS);
    let (mut lines, mut own) = (Vec::new(), Vec::new());
    let mut add = |group: &str, rows: Vec<String>| {
        let heading = Style::Bold.paint(&format!("{group:<0$} ", HEADING_COLUMNS - 1), canvas.colour);
        let margins = [heading].into_iter().chain(std::iter::repeat(" ".repeat(HEADING_COLUMNS)));
        lines.extend(margins.zip(rows).map(|(margin, row)| margin + &row));
    };
    let row = |(name, summary): (&str, &str)| described(name, summary, FRONT_NAME_COLUMNS, room);
    for (group, commands) in grouped(commands) {
        if GROUPS.contains(&group.as_str()) {
            let is_there = |(name, _): &(&str, &str)| commands.iter().any(|command| command.name == *name);
            add(&group, FRONT.into_iter().filter(is_there).map(row).collect());
        } else if group != TOOLS_GROUP {
            own.extend(commands);
        }
    }
    match own.len() {
        ..=FEW => add(NO_GROUP, own.iter().map(|command| row((&command.name, &command.summary))).collect()),
        count => add(NO_GROUP, vec![format!("{count} commands of your own")]),
    }
    format!("{ABOUT}\n\n{START}\n\n{}\n\n{TARGETS}\n{MORE}", lines.join("\n"))
}

fn described(name: &str, summary: &str, name_columns: usize, room: usize) -> String {
    text::fit(text::one_line(&format!("{name:<name_columns$}  {summary}")).trim_end(), room).into_owned()
}

/// `pix help --all`
pub fn every_command(commands: Vec<Headline>, canvas: Canvas) -> String {
    let room = canvas.width.unwrap_or(usize::MAX).saturating_sub(2);
    let line =
        |command: &Headline| format!("  {}", described(&command.name, &command.summary, NAME_COLUMNS, room));
    let section = |(group, commands): (String, Vec<Headline>)| {
        format!(
            "{}\n{}",
            Style::Bold.paint(&group, canvas.colour),
            commands.iter().map(line).collect::<Vec<_>>().join("\n")
        )
    };
    grouped(commands).into_iter().map(section).collect::<Vec<_>>().join("\n\n")
}

fn grouped(commands: Vec<Headline>) -> Vec<(String, Vec<Headline>)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for command in commands {
        let group = text::one_line(command.group.as_deref().unwrap_or(NO_GROUP));
        let place = GROUPS.iter().position(|known| *known == group).unwrap_or(GROUPS.len());
        groups.entry((place, group == TOOLS_GROUP, group)).or_default().push(command);
    }
    groups.values_mut().for_each(|commands| commands.sort_by(|a, b| a.name.cmp(&b.name)));
    groups.into_iter().map(|((.., group), commands)| (group, commands)).collect()
}
