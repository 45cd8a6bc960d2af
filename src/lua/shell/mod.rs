//! Lua run from the command line: a plugin's command, a script, or a line of code.

mod guards;
mod inspect;
mod script;
pub mod tools;
mod worker;

use std::rc::Rc;
use std::time::{Duration, Instant};

use mlua::MultiValue;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::LocalSet;

use super::commands::{as_json, context};
use super::console::{Answer, Question};
use super::json::Data;
use super::loader::Need;
use super::runtime::{Runtime, Surface};
use super::scope::{Scope, Via};
use super::setup;
use crate::base::duration::Span;
use crate::base::error::{Context, Error, Result};
use crate::base::signals;
use crate::base::waiting::Deadline;
use crate::client::launch::Plugins;
use crate::client::sessions::Directory;
use crate::client::{connection, protocol};
use crate::plugin::Origin;
use crate::plugin::command::complete::Candidate;
use crate::plugin::command::{Headline, INTERNAL_GROUP, Spec, ask};
use crate::ui;
use crate::work::reach;

pub struct Shell {
    runtime: Rc<Runtime>,
}

impl Shell {
    pub fn new(directory: Directory, wants_json: bool) -> Result<Self> {
        Ok(Self { runtime: setup::runtime(directory, Surface::Shell { wants_json }, Default::default())? })
    }

    pub fn set_for_another_machine(&self, is_so: bool) {
        self.runtime.is_for_another_machine.set(is_so);
    }

    pub fn spec(&self, name: &str) -> Result<Spec> {
        Ok(self.runtime.command(name)?.command.spec.clone())
    }

    /// Finds out what the plugins declare, without a word about their problems.
    pub fn quietly(self) -> Self {
        self.runtime.refresh(Need::Nothing, false);
        self
    }

    /// Like `quietly`, but loads every plugin, whatever the cache says of it.
    pub fn afresh(self) -> Self {
        self.runtime.refresh(Need::Everything, true);
        self
    }

    pub fn headlines(&self) -> Vec<Headline> {
        self.runtime.headlines()
    }

    pub fn specs(&self) -> Vec<Spec> {
        let specs = self.runtime.commands().into_values().map(|entry| entry.command.spec.clone());
        specs.filter(|spec| spec.group.as_deref() != Some(INTERNAL_GROUP)).collect()
    }

    /// Among the plugins' commands and `more`.
    pub fn complete(&self, more: &[Spec], words: &[String]) -> Result<Vec<Candidate>> {
        signals::run_until_signal(LocalSet::new().run_until(self.runtime.complete(more, words)))
    }

    pub fn run_command(&self, name: &str, words: &[String]) -> Result<()> {
        let entry = self.runtime.command(name)?;
        let spent = Deadline::of_command().map_or(Duration::ZERO, |deadline| deadline.since.elapsed());
        Deadline::set_for_command(None);
        self.block_on(async {
            let invocation = format!("pix {name}");
            let args =
                ask::read_args(&entry.command.spec, &invocation, words, &self.runtime.catalog()).await?;
            // Only of a built-in command is it known that `timeout` is for all of it. The time that its input
            // took does not count.
            let timeout = args.get("timeout").filter(|_| entry.plugin.source.origin == Origin::Builtin);
            let timeout = timeout.and_then(|seconds| Span::deserialize(seconds).ok());
            Deadline::set_for_command(
                timeout.map(|Span(timeout)| Deadline { since: Instant::now() - spent, timeout }),
            );
            let scope = Scope::new(&self.runtime, &entry.plugin, Via::Cli);
            if let Some(stream) = &entry.command.stream {
                return scope.call(stream, (Data(args), context(&scope, Via::Cli)?)).await.map(drop);
            }
            let value = entry.run(&scope, args, Via::Cli).await?;
            match self.wants_json() {
                true => ui::print_json(
                    &as_json(&self.runtime.vm.lua, &value).map_err(|error| entry.blame(error))?,
                ),
                false => ui::print(&entry.render(&scope, value).await?),
            }
            Ok(())
        })
    }

    pub fn plugins(&self) -> &dyn Plugins {
        &self.runtime
    }

    pub fn eval(&self, code: &str) -> Result<()> {
        self.block_on(async { self.print(self.runtime.eval(code, None).await?) })
    }

    /// Runs the code in that session's host.
    pub fn eval_in(&self, target: &str, code: &str, timeout: Duration) -> Result<()> {
        self.block_on(async {
            let peer = self.runtime.catalog().within(Some(timeout)).resolve_live(target).await?;
            reach::check(&self.runtime.directory, &self.runtime.config(), None, protocol::EVAL)?;
            let mut request = json!(Question { code: code.into(), json: self.wants_json() });
            request["type"] = protocol::EVAL.into();
            let answer = connection::request(&peer, &request, timeout).await?;
            let Answer { printed, value, error } =
                serde_json::from_value(answer).context(|| "the session's answer".into())?;
            ui::write(printed.as_bytes());
            error.map_or(Ok(()), Err).map(|()| self.print_shown(&value))
        })
    }

    fn wants_json(&self) -> bool {
        matches!(self.runtime.surface, Surface::Shell { wants_json: true })
    }

    fn print(&self, values: MultiValue) -> Result<()> {
        self.runtime.shown(&values, self.wants_json()).map(|shown| self.print_shown(&shown))
    }

    fn print_shown(&self, shown: &Value) {
        match self.wants_json() {
            true => ui::print_json(shown),
            false => ui::print(shown.as_str().unwrap_or_default()),
        }
    }

    /// Runs `work`, then the tasks and timers that it left.
    fn block_on(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        let everything = async {
            let tasks = LocalSet::new();
            tasks.run_until(work).await?;
            tasks.await;
            ui::progress(None);
            if self.runtime.background_failure.borrow().is_some() {
                Err(Error::failed("work in the background failed"))
            } else {
                Ok(())
            }
        };
        signals::run_until_signal(everything)?
    }
}
