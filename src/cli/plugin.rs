//! `pix plugin list`, `new` and `check`.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::context::{Cli, is_set, text};
use super::{plugin_dev, plugin_sharing, plugin_test, plugin_trust};
use crate::base::error::{Context, Error, Result};
use crate::base::text::did_you_mean;
use crate::plugin::command::{Args, Spec};
use crate::plugin::{self, Origin, scaffold, trust};
use crate::ui::check::Check;
use crate::ui::table::{self, Canvas, Cell, Column};
use crate::ui::{self, Style};

pub fn run(cli: &Cli, args: &Args) -> Result<()> {
    let given = |key| Some(text(args, key)).filter(|value| !value.is_empty());
    let (action, name) = (text(args, "action"), given("name"));
    let required = |what: &str| name.ok_or_else(|| Error::usage(format!("{what} is required")));
    if let Some((flag, own)) =
        [("from", "new"), ("as", "add")].iter().find(|(flag, own)| given(flag).is_some() && action != *own)
    {
        return Err(Error::usage(format!("--{flag} belongs to `pix plugin {own}`")));
    }
    if is_set(args, "dry_run") && action != "trust" {
        return Err(Error::usage("--dry-run belongs to `pix plugin trust`"));
    }
    match action {
        "add" | "update" | "remove" | "sync" if is_set(args, "project") => {
            Err(Error::usage("plugins are installed for you, and not for a project")
                .hint("Copy one into .pix/plugins."))
        }
        "list" => list(cli),
        "new" => new(cli, required("NAME")?, given("from"), is_set(args, "project")),
        "check" => check(cli, name),
        "dev" => plugin_dev::follow(cli, name),
        "test" => plugin_test::run(cli, name),
        "add" => plugin_sharing::add(cli, required("OWNER/REPO, a URL or a path")?, given("as")),
        "update" => plugin_sharing::update(cli, name),
        "remove" => plugin_sharing::remove(cli, required("NAME")?),
        "sync" if name.is_some() => Err(Error::usage("`pix plugin sync` takes no name")),
        "sync" => plugin_sharing::sync(cli),
        _ => plugin_trust::run(cli, name, is_set(args, "revoke"), is_set(args, "dry_run")),
    }
}

fn list(cli: &Cli) -> Result<()> {
    let shell = cli.shell()?.quietly();
    let listings = shell.listings();
    shell.config_problems().iter().for_each(|problem| ui::warn(&problem.explain()));
    if cli.wants_json {
        ui::print_json(&json!(listings));
        return Ok(());
    }
    let columns = [("NAME", false), ("STATUS", false), ("SOURCE", true), ("COMMANDS", true)];
    let columns = columns.map(|(title, shrink)| Column { title: title.into(), shrink, right: false });
    let rows = listings.iter().map(|listing| {
        let style = match listing.status.as_str() {
            "active" => Style::Green,
            "failed" => Style::Red,
            _ => Style::Yellow,
        };
        let source = if listing.origin == Origin::Builtin { "builtin" } else { &listing.source };
        vec![
            Cell::new(&listing.name, None),
            Cell::new(&listing.status, Some(style)),
            Cell::new(source, None),
            Cell::new(listing.commands.join(" "), None),
        ]
    });
    ui::print(&table::draw(&columns, rows.collect(), Canvas::stdout()));
    for (listing, error) in listings.iter().filter_map(|listing| Some((listing, listing.error.as_ref()?))) {
        ui::print(&format!("\n{}: {error}", listing.name));
    }
    Ok(())
}

fn current_dir() -> Result<PathBuf> {
    env::current_dir().context(|| "cannot find the current folder".into())
}

fn new(cli: &Cli, name: &str, example: Option<&str>, in_project: bool) -> Result<()> {
    let name = name.trim_end_matches(".lua");
    Spec { name: name.into(), ..Spec::default() }.check().map_err(Error::usage)?;
    let shell = cli.shell()?.quietly();
    let cwd = current_dir()?;
    let root = if in_project {
        trust::around(cli.paths(), &cwd).pop().map_or(cwd, |project| project.root).join(".pix")
    } else {
        cli.paths().config.clone()
    };
    let file = scaffold::create(&root, name, example)?;
    if cli.wants_json {
        ui::print_json(&json!({ "name": name, "file": file }));
    } else {
        ui::print(&cli.paths().abbreviate(&file));
        let first = if in_project { "Run `pix plugin trust`, then try" } else { "Try" };
        ui::note(&match example {
            Some(_) => format!("{first} it in any running Pi, and `pix plugin test {name}` after a change."),
            None => format!(
                "{first} `pix {name}`, or /{name} in any running Pi. `pix plugin test {name}` tests it."
            ),
        });
    }
    if let Some(other) = shell.listings().iter().find(|other| {
        other.name == name || (example.is_none() && other.commands.iter().any(|one| one == name))
    }) {
        ui::warn(&format!("it replaces `{name}` of {}", other.source));
    }
    Ok(())
}

fn check(cli: &Cli, only: Option<&str>) -> Result<()> {
    let shell = cli.shell()?.afresh();
    let mut listings = shell.listings();
    if let Some(typed) = only {
        let hint = did_you_mean(typed, listings.iter().map(|listing| listing.name.as_str()));
        listings.retain(|listing| listing.name == typed);
        if listings.is_empty() {
            let unknown = || Error { hint, ..Error::usage(format!("there is no plugin or file `{typed}`")) };
            listings.push(shell.try_plugin(plugin::at_path(Path::new(typed)).ok_or_else(unknown)?));
        }
    }
    let mut checks: Vec<_> =
        shell.config_problems().into_iter().map(|problem| Check::from_error("config", problem)).collect();
    checks.extend(listings.into_iter().map(|listing| match listing.error {
        Some(error) => Check { hint: None, ..Check::error(&listing.name, error, "") },
        None if listing.status == "untrusted" => {
            Check::warning(&listing.name, "not loaded", "Run `pix plugin trust` first.")
        }
        None if listing.status != "active" => Check::ok(&listing.name, listing.status),
        None => Check::ok(&listing.name, listing.commands.join(" ")),
    }));
    ui::check::conclude(&checks, cli.wants_json)
}
