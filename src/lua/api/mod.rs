//! The `pix` table. These files convert and hold no logic.
//! `plugins/types/pix.lua` declares what they define.

mod area;
mod backlogs;
mod budgets;
mod call;
mod commands;
mod data;
mod delegation_changes;
mod delegations;
mod files;
mod forges;
mod functions;
mod harnesses;
mod history;
mod http;
mod launch;
mod pi_screen;
mod processes;
mod programs;
mod regex;
mod register;
mod remote;
mod replay;
mod rpc;
mod screen;
mod session;
mod sessions;
mod store;
mod system;
mod table;
mod talk;
mod tasks;
mod testing;
mod ui;
mod window;
mod workflows;

use mlua::{Lua, Table};
use tokio::sync::watch;

use self::area::Area;
use self::functions::Functions;
use super::vm::Vm;
use crate::base::error::Result;
use crate::state::session::Session;

pub fn install(vm: &Vm) -> Result<()> {
    let functions = Functions::new(&vm.lua)?;
    let pix = Area::root(&vm.lua, &functions, "pix")?;
    backlogs::register(&pix)?;
    budgets::register(&pix)?;
    commands::register(&pix)?;
    data::register(&pix)?;
    delegations::register(&pix)?;
    files::register(&pix)?;
    forges::register(&pix)?;
    harnesses::register(&pix)?;
    http::register(&pix)?;
    processes::register(&pix)?;
    programs::register(&pix)?;
    regex::register(&pix)?;
    register::register(&pix)?;
    remote::register(&pix)?;
    screen::register(&pix)?;
    replay::register(&pix)?;
    rpc::register(&pix)?;
    session::register(&pix)?;
    sessions::register(&pix)?;
    store::register(&pix)?;
    system::register(&pix)?;
    talk::register(&pix)?;
    tasks::register(&pix)?;
    ui::register(&pix)?;
    window::register(&pix)?;
    workflows::register(&pix)?;
    Ok(vm.lua.globals().raw_set("pix", pix.table)?)
}

pub fn for_tests(lua: &Lua, session: watch::Sender<Session>) -> Result<Table> {
    let functions = Functions::new(lua)?;
    let native = Area::root(lua, &functions, "t")?;
    testing::register(&native, session).map(|()| native.table)
}
