//! The definitions, the runtime and the manual agree. `UPDATE_DOCS=1` rewrites the generated pages.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use regex::Regex;

use crate::world::*;

fn read(path: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{path}")).unwrap()
}

fn blocks() -> Vec<String> {
    read("plugins/types/pix.lua").split("\n\n").map(str::to_owned).collect()
}

#[test]
fn the_definitions_declare_exactly_what_the_runtime_has() {
    let mut declared = BTreeSet::new();
    for block in blocks() {
        declared.extend(
            block
                .lines()
                .filter_map(|line| Some(line.strip_prefix("function ")?.split_once('(')?.0.to_owned())),
        );
        if block.starts_with("---@class pix\n") {
            declared.extend(
                tagged(&block, "field").map(|field| format!("pix.{}", field.split(' ').next().unwrap())),
            );
        }
    }
    let walk = "local function walk(table, name) for key, value in pairs(table) do
        if type(value) == 'table' then walk(value, name .. '.' .. key) else print(name .. '.' .. key) end end end
        walk(pix, 'pix') print(pix.config and 'pix.config')";
    assert_eq!(World::new().eval(walk).lines().map(str::to_owned).collect::<BTreeSet<_>>(), declared);
}

#[test]
fn the_declared_events_are_the_ones_that_exist() {
    let world = World::new();
    world.plugin("a", "pix.on('?', print)");
    let report = world.pix(&["plugin", "check", "a"]).stdout;
    let existing = report.split_once("The events are: ").unwrap().1.trim().trim_end_matches('.').split(", ");
    let alias = blocks().into_iter().find(|block| block.contains("@alias pix.Event")).unwrap();
    assert_eq!(existing.collect::<BTreeSet<_>>(), alias.split('"').skip(1).step_by(2).collect());
}

#[test]
fn every_example_in_the_tutorial_loads() {
    let world = World::new();
    let page = read("docs/plugins.md") + &read("docs/hooks.md");
    let examples: Vec<_> =
        page.split("```lua\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(examples.len() > 3);
    for (n, example) in examples.iter().enumerate().filter(|(_, example)| !example.starts_with("#!")) {
        // The test is about the second example.
        let name =
            if example.starts_with("pix.test") { "example1_test".into() } else { format!("example{n}") };
        world.plugin(&name, example);
    }
    world.pix(&["plugin", "check"]).ok();
    world.pix(&["plugin", "test"]).ok();
}

#[test]
fn the_api_reference_is_generated_from_the_definitions() {
    let mut page = "# Lua API\n\nGenerated from [`plugins/types/pix.lua`](../plugins/types/pix.lua). [Plugins](plugins.md) is the guide.\n".to_owned();
    for block in blocks() {
        describe(&block, &mut page);
    }
    assert_generated("docs/lua-api.md", &page);
}

#[test]
fn the_command_reference_and_the_man_pages_are_generated_from_the_help() {
    let world = World::new();
    let mut page = "# Command reference\n\nGenerated from `pix help COMMAND`, less `--json` and `--help`, which all take. [Commands](commands.md) is the guide.\n".to_owned();
    world.pix(&["man", "--folder", "pages"]).ok();
    let files = world.names_in("project/pages");
    let names: BTreeSet<_> =
        files.iter().filter_map(|file| file.strip_prefix("pix-")?.strip_suffix(".1")).collect();
    let explained = fs::read_dir(format!("{ROOT}/help")).unwrap().map(|file| file.unwrap().path());
    explained
        .for_each(|file| assert!(names.contains(file.file_stem().unwrap().to_str().unwrap()), "{file:?}"));
    for name in names {
        let help = world.pix(&["help", name]).ok();
        let own: Vec<_> = help
            .lines()
            .filter(|line| !line.contains("  --json  ") && !line.contains("-h, --help"))
            .collect();
        writeln!(
            page,
            "\n## {name}\n\n```text\n{}\n```",
            own.join("\n").trim_end_matches("Options:").trim_end()
        )
        .unwrap();
    }
    assert_generated("docs/reference.md", &page);
    assert_has(&fs::read_to_string(world.home.join("project/pages/pix-send.1")).unwrap(), r"\-\-wait");
}

#[test]
fn the_manual_is_short_and_its_links_lead_somewhere() {
    let in_docs = fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|file| file.unwrap().path());
    let at_top = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(|name| Path::new(ROOT).join(name));
    let (link, mut words) = (Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap(), 0);
    let anchor = |heading: &str| {
        let plain = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        plain.replace(|one: char| !one.is_alphanumeric() && !"-_".contains(one), "")
    };
    for page in in_docs.filter(|file| file.extension().unwrap() == "md").chain(at_top) {
        let text = fs::read_to_string(&page).unwrap();
        if !text.contains("\n\nGenerated from") && page.with_file_name("").ends_with("docs") {
            words += text.split_whitespace().count();
        }
        for found in link.captures_iter(&text) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.parent().unwrap().join(&found[1]) };
            let has = |wanted: &str| {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(
                target.exists() && found.get(2).is_none_or(|wanted| has(wanted.as_str())),
                "{page:?}: {}",
                &found[0]
            );
        }
    }
    assert!(
        (1..25_000).contains(&words),
        "{words} words: finer points belong in help/ or plugins/types/pix.lua"
    );
}

fn assert_generated(path: &str, page: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(format!("{ROOT}/{path}"), page).unwrap();
    }
    assert!(read(path) == page, "run: UPDATE_DOCS=1 cargo test manual");
}

fn tagged<'a>(block: &'a str, tag: &str) -> impl Iterator<Item = &'a str> {
    let prefix = format!("---@{tag} ");
    block.lines().filter_map(move |line| line.strip_prefix(&prefix))
}

fn describe(block: &str, page: &mut String) {
    if let Some(heading) = block.strip_prefix("--# ") {
        return writeln!(page, "\n## {heading}").unwrap();
    }
    let function = block.lines().find_map(|line| line.strip_prefix("function ")?.strip_suffix(" end"));
    let alias = tagged(block, "alias").next().map(|alias| alias.split_once(' ').unwrap());
    let Some(title) = function.or(tagged(block, "class").next()).or(alias.map(|(name, _)| name)) else {
        return;
    };
    writeln!(page, "\n### `{title}`").unwrap();
    let prose: Vec<_> = block.lines().filter_map(|line| line.strip_prefix("--- ")).collect();
    let mut items: Vec<_> = alias.iter().map(|(_, kind)| format!("`{kind}`")).collect();
    for (name, rest) in
        tagged(block, "param").chain(tagged(block, "field")).map(|item| item.split_once(' ').unwrap())
    {
        items.push(format!("- `{name}`: {}", typed(rest)));
    }
    items.extend(tagged(block, "return").map(|rest| format!("- returns {}", typed(rest))));
    for paragraph in [prose.join("\n"), items.join("\n")].iter().filter(|paragraph| !paragraph.is_empty()) {
        writeln!(page, "\n{paragraph}").unwrap();
    }
}

/// Sets the type that `text` starts with in backticks.
fn typed(text: &str) -> String {
    let mut depth = 0;
    let end = text.char_indices().find(|(at, character)| {
        depth += i32::from("{(<".contains(*character)) - i32::from("})>".contains(*character));
        *character == ' ' && depth == 0 && !text[..*at].ends_with([':', ','])
    });
    let (kind, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
    format!("`{kind}`{rest}")
}
