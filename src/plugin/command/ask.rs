//! Gets a command's arguments in a shell: from its words, from standard input, or from the person.

use std::io::{self, Read};
use std::process;

use serde_json::Value;

use super::parser::{self, Parsed, Syntax};
use super::values::validate;
use super::{Args, Param, Spec, Type};
use crate::base::error::{Context, Error, Result};
use crate::base::{limits, streams, text};
use crate::client::sessions::catalog::Catalog;
use crate::client::sessions::filter::Filter;
use crate::ui::table::{self, Canvas, Cell, Column};
use crate::ui::{self, prompt};

const MOST_TO_PICK_FROM: usize = 500;

/// With `--help`, prints the help and ends the program.
fn given(spec: &Spec, invocation: &str, words: &[String]) -> Result<Args> {
    match parser::parse(spec, invocation, words, Syntax::Shell)? {
        Parsed::Args(args, warnings) => {
            warnings.iter().for_each(|warning| ui::warn(warning));
            Ok(args)
        }
        Parsed::Help(help) => {
            ui::print_help(&help);
            process::exit(0);
        }
    }
}

fn check(params: &[Param], invocation: &str, args: Args) -> Result<Args> {
    validate(params, args, parser::name_of).map_err(|error| error.hint(format!("See `{invocation} --help`.")))
}

/// From the words alone.
pub fn parse(spec: &Spec, invocation: &str, words: &[String]) -> Result<Args> {
    check(&spec.params, invocation, given(spec, invocation, words)?)
}

pub async fn read_args(spec: &Spec, invocation: &str, words: &[String], catalog: &Catalog) -> Result<Args> {
    let mut args = given(spec, invocation, words)?;
    let adds_stdin = args.shift_remove(parser::ADDS_STDIN).is_some();
    let is_extensible = |param: &Param| parser::extensible(spec).is_some_and(|last| last.name == param.name);
    // Mistakes come out before anyone is asked anything, or input is awaited.
    let can_be_asked_for =
        |param: &Param| param.stdin || (param.kind == Type::Session && prompt::is_possible());
    let relaxed = spec
        .params
        .iter()
        .map(|param| Param { required: param.required && !can_be_asked_for(param), ..param.clone() });
    check(&relaxed.collect::<Vec<_>>(), invocation, args.clone())?;

    for param in &spec.params {
        let value = match args.get(&param.name) {
            _ if param.is_waived(&args) => continue,
            Some(dash) if param.stdin && dash == "-" => read_stdin()?,
            Some(Value::String(text)) if adds_stdin && is_extensible(param) => with_stdin(text)?,
            Some(_) if param.stdin && streams::stdin().seems_piped_in => {
                let name = parser::name_of(param);
                let both = match is_extensible(param) {
                    true => format!("COMMAND | {invocation} … {name} -"),
                    false => format!("{{ echo {name}; COMMAND; }} | {invocation} …"),
                };
                ui::warn(&format!("standard input is not read, because {name} is given. For both: {both}"));
                continue;
            }
            None if param.is_needed() && param.kind == Type::Session => {
                pick_session(catalog, param.closed).await?
            }
            None if param.stdin && !streams::stdin().is_terminal => read_stdin()?,
            None if param.stdin && param.is_needed() => {
                prompt::input(&heck::AsTitleCase(&param.name).to_string()).await?
            }
            _ => continue,
        };
        args.insert(param.name.clone(), value.into());
    }
    check(&spec.params, invocation, args)
}

fn with_stdin(text: &str) -> Result<String> {
    let input = read_stdin()?;
    if input.trim().is_empty() {
        ui::warn("standard input is empty, so only the text is used");
        return Ok(text.into());
    }
    let both = format!("{text}\n\n{input}");
    limits::check_message(both.len()).map(|()| both)
}

fn read_stdin() -> Result<String> {
    streams::want_input();
    let mut bytes = Vec::new();
    let mut input = io::stdin().take(limits::MESSAGE_BYTES as u64 + 1);
    input.read_to_end(&mut bytes).context(|| "cannot read standard input".into())?;
    limits::check_message(bytes.len())?;
    String::from_utf8(bytes).map_err(|error| {
        Error::usage(format!(
            "standard input is not UTF-8 text (at byte {})",
            error.utf8_error().valid_up_to()
        ))
        .hint("Convert it with iconv, or send the file's path.")
    })
}

async fn pick_session(catalog: &Catalog, closed_too: bool) -> Result<String> {
    let directory = &catalog.directory;
    let mut sessions = catalog
        .list(Filter { live: !closed_too, limit: Some(MOST_TO_PICK_FROM), ..Filter::default() })
        .await?;
    if sessions.is_empty() {
        return Err(Error::target("no session is running").hint(directory.how_to_get_one()));
    }
    let rows = sessions.iter().map(|session| {
        let folder = session.cwd.as_ref().map(|cwd| directory.paths.abbreviate(cwd));
        let texts = [
            Some(session.short_id.clone()),
            session.name.as_ref().map(|name| text::fit(name, 30).into()),
            folder,
            session.title.clone(),
        ];
        texts.map(|text| Cell::new(text.unwrap_or_default(), None)).to_vec()
    });
    let drawn = table::draw(&<[Column; 4]>::default(), rows.collect(), Canvas::default());
    let picked = prompt::select("Session", &drawn.lines().map(str::to_owned).collect::<Vec<_>>()).await?;
    Ok(sessions.swap_remove(picked.ok_or_else(|| Error::failed("no session was chosen"))?).short_id)
}
