//! Makes a runtime whose Lua has the `pix` table.

use std::rc::Rc;

use super::runtime::{Runtime, Surface};
use super::vm::Vm;
use super::{api, stdlib};
use crate::base::error::Result;
use crate::base::waiting;
use crate::client::sessions::Directory;
use crate::harness::wire::frames::Handover;

pub fn runtime(directory: Directory, surface: Surface, handover: Handover) -> Result<Rc<Runtime>> {
    let vm = Vm::new(|lua, guard| stdlib::adapt(lua, guard, surface.is_host()))?;
    let guard = vm.guard.clone();
    waiting::on_blocking(move |time| guard.excuse(time));
    api::install(&vm)?;
    Ok(Runtime::new(vm, directory, surface, handover))
}
