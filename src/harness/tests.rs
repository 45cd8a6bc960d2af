use std::{env, fs};

use super::*;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/other-agents.md");

#[test]
fn the_manuals_table_is_generated_from_the_capabilities() {
    let row = |heading: &str, cell: &dyn Fn(&Adapter) -> &'static str| {
        format!(
            "| {heading} | {} |\n",
            ALL.iter().map(|adapter| cell(adapter)).collect::<Vec<_>>().join(" | ")
        )
    };
    let mut table = row("Command", &|adapter| adapter.title) + &"|---".repeat(ALL.len() + 1) + "|\n";
    for (capability, heading) in capability::ALL {
        table += &row(heading, &|adapter| match adapter.support(capability) {
            Some(Support::Yes) => "yes",
            Some(Support::Partly(how)) => how,
            Some(Support::No(_)) | None => "no",
        });
    }
    let page = fs::read_to_string(PAGE).unwrap();
    let (before, rest) = page.split_at(page.find("| Command |").unwrap());
    let expected = format!("{before}{table}\n{}", rest.split_once("\n\n").unwrap().1);
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, &expected).unwrap();
    }
    assert!(fs::read_to_string(PAGE).unwrap() == expected, "run: UPDATE_DOCS=1 cargo test --lib manual");
}

#[test]
fn a_refusal_names_the_harnesses_that_can() {
    let refusal = |id, capability| {
        let session = Session { harness: Harness::named(id), short_id: "api".into(), ..Session::default() };
        require(&session, capability).unwrap_err().message
    };
    let expected = "api is a Claude Code session, and only a Pi or Codex session can do that";
    assert_eq!(refusal("claude", Capability::Abort), expected);
    assert_eq!(refusal("later", Capability::Abort), "this pix does not know the harness `later`");
}
