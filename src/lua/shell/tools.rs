//! The plugins' commands as tools, for an agent that reaches them through `pix mcp`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Shell;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::base::tier::Tier;
use crate::client::mail::sender::UnhostedAgent;
use crate::lua::scope::{Scope, Via};
use crate::plugin::command::{Args, Spec};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolDeclaration {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Map<String, Value>,
    #[serde(default)]
    pub is_read_only: bool,
}

impl Shell {
    /// Also returns the files on which they depend.
    pub fn tools(&self) -> (Vec<ToolDeclaration>, Vec<PathBuf>) {
        self.runtime.may_defer.set(false);
        let (commands, tier) = (self.runtime.commands(), Tier::default());
        let declared = |spec: &Spec| ToolDeclaration {
            name: spec.name.clone(),
            is_read_only: spec.read_only,
            description: spec.description.for_tier(tier).into(),
            parameters: spec.schema(tier).as_object().cloned().unwrap_or_default(),
        };
        let specs = commands.values().map(|entry| &entry.command.spec);
        (
            specs.filter(|spec| self.runtime.is_tool(spec)).map(declared).collect(),
            self.runtime.watched_paths(),
        )
    }

    /// `finish` gets the result, and whether an unknown caller sent a message. Tasks that the tool left go on after it.
    pub fn run_tool(
        &self,
        name: &str,
        args: Args,
        hops: u32,
        finish: impl FnOnce(Result<String>, bool),
    ) -> Result<()> {
        let unhosted_agent = self.runtime.unhosted_agent.get_or_init(|| UnhostedAgent::after(hops));
        let running = async {
            let entry =
                self.runtime.command(name).ok().filter(|entry| self.runtime.is_tool(&entry.command.spec));
            let entry =
                entry.ok_or_else(|| Error::usage(format!("there is no tool `{}`", text::one_line(name))))?;
            let scope = Scope::new(&self.runtime, &entry.plugin, Via::Tool);
            entry.render(&scope, entry.run(&scope, entry.validate(args)?, Via::Tool).await?).await
        };
        self.block_on(async {
            finish(running.await, unhosted_agent.has_sent.get());
            Ok(())
        })
    }
}
