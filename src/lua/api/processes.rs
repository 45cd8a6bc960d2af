//! `pix.processes`: what the programs in a worktree use, and leave behind.

use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::{io, net};

use super::area::Area;
use crate::base::error::Result;
use crate::base::{leftovers, process_table};
use crate::lua::json::Data;
use crate::window::environment::DELEGATE_VARIABLE;

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.processes")?;
    area.waiting("pix.processes.end_leftovers", |call| async move {
        let (folder, name) = (call.path(0, "folder")?, call.get::<String>(1, "delegate")?);
        let is_pix = |pid| process_table::name_of(pid) == process_table::name_of(std::process::id());
        Ok(Data(leftovers::end_in(&folder, (DELEGATE_VARIABLE, &name), is_pix).await))
    })?;
    area.function("pix.processes.is_port_free", |call| {
        let port: u16 = call.get(0, "port")?;
        // Any other error, such as for a machine without IPv6, says nothing about the port.
        let is_taken = |address: net::IpAddr| {
            TcpListener::bind((address, port)).is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse)
        };
        Ok(!is_taken(Ipv4Addr::LOCALHOST.into()) && !is_taken(Ipv6Addr::LOCALHOST.into()))
    })
}
