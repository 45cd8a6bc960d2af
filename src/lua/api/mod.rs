//! The `pix` table. These files convert and hold no logic.
//! `plugins/types/pix.lua` declares what they define.

mod area;
mod call;
mod commands;
mod data;
mod files;
mod history;
mod launch;
mod register;
mod remote;
mod replay;
mod rpc;
mod screen;
mod sessions;
mod store;
mod system;
mod table;
mod talk;
mod tasks;
mod ui;

use self::area::{Area, Dispatcher};
use super::vm::Vm;
use crate::base::error::Result;

pub fn install(vm: &Vm) -> Result<()> {
    let dispatcher = &Dispatcher::new(&vm.lua)?;
    let pix = Area { lua: &vm.lua, dispatcher, table: vm.lua.create_table()?, name: "pix" };
    commands::register(&pix)?;
    data::register(&pix)?;
    files::register(&pix)?;
    register::register(&pix)?;
    remote::register(&pix)?;
    screen::register(&pix)?;
    replay::register(&pix)?;
    rpc::register(&pix)?;
    sessions::register(&pix)?;
    store::register(&pix)?;
    system::register(&pix)?;
    talk::register(&pix)?;
    tasks::register(&pix)?;
    ui::register(&pix)?;
    Ok(vm.lua.globals().raw_set("pix", pix.table)?)
}
