//! `pix --help`: the commands by job, on one screen.

use std::collections::BTreeMap;

use clap::{Arg, Command};

use crate::base::{VERSION, text};
use crate::plugin::command::parser::json_flag;
use crate::plugin::command::{Headline, Spec, TOOLS_GROUP};
use crate::ui::Style;
use crate::ui::table::Canvas;

const ABOUT: &str = "Find, message and control Pi sessions, and extend them in Lua.";
const START: &str = "\
Usage: pix [--json] [--host MACHINE] COMMAND [ARGS]

  pix install                  Add pix to Pi, once
  pix sessions                 List the sessions; `pix board` follows them
  pix send TARGET TEXT --wait  Ask one, and print its answer";
const TARGETS: &str = "\
A TARGET is a session's name, its id or an end of it, `.` or MACHINE:TARGET.";
const MORE: &str = "`pix COMMAND --help` explains one command, and `pix help --all` each in a line.";

/// The groups that plugins make up follow these.
const GROUPS: [&str; 7] = ["See", "Message", "Control", "Delegate", "History", "Automate", "Set up"];
const NO_GROUP: &str = "Plugins";
const HEADING_COLUMNS: usize = 10;
const NAME_COLUMNS: usize = 17;
/// Up to this many of the user's own commands are shown with their summaries.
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

pub fn overview(commands: Vec<Headline>, canvas: Canvas) -> String {
    let (width, mut lines) = (canvas.width.unwrap_or(usize::MAX), Vec::new());
    for (group, commands) in grouped(commands) {
        let room = width.saturating_sub(HEADING_COLUMNS);
        let rows = match group == NO_GROUP && commands.len() <= FEW {
            true => commands.iter().map(|command| described(command, 0, room)).collect(),
            false => names_in_rows(&commands, room),
        };
        let heading = Style::Bold.paint(&format!("{group:<0$} ", HEADING_COLUMNS - 1), canvas.colour);
        let margins = [heading].into_iter().chain(std::iter::repeat(" ".repeat(HEADING_COLUMNS)));
        lines.extend(margins.zip(rows).map(|(margin, row)| margin + &row));
    }
    format!("{ABOUT}\n\n{START}\n\n{}\n\n{TARGETS}\n{MORE}", lines.join("\n"))
}

fn names_in_rows(commands: &[Headline], room: usize) -> Vec<String> {
    let mut rows = Vec::<String>::new();
    for Headline { name, .. } in commands {
        match rows.last_mut().filter(|row| row.len() + 2 + name.len() <= room) {
            Some(row) => *row += &format!("  {name}"),
            None => rows.push(name.clone()),
        }
    }
    rows
}

fn described(Headline { name, summary, .. }: &Headline, name_columns: usize, room: usize) -> String {
    text::fit(text::one_line(&format!("{name:<name_columns$}  {summary}")).trim_end(), room).into_owned()
}

/// `pix help --all`
pub fn every_command(commands: Vec<Headline>, canvas: Canvas) -> String {
    let room = canvas.width.unwrap_or(usize::MAX).saturating_sub(2);
    let line = |command: &Headline| format!("  {}", described(command, NAME_COLUMNS, room));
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
