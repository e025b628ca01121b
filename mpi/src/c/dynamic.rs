//! Ports, published names and spawning.

use std::cell::Cell;
use std::ffi::c_int;
use std::os::fd::BorrowedFd;

use weft_transport::{Group, Names};

use super::entry::functions;
use super::parameter::{Array, ArrayIn, Count, Out};
use super::text::{ArgumentLists, Text, TextOut, Texts};
use crate::communicator::Communicator;
use crate::dynamic::{self, Command};
use crate::error::{Result, bail};
use crate::handle::{CommHandle, InfoHandle};
use crate::info::Info;
use crate::{abi, port, runtime};

functions! {
    fn Open_port(info: InfoHandle, port_name: TextOut<{ abi::MAX_PORT_NAME }>) {
        Info::hints(info)?;
        port_name.set(&port::open()?);
    }

    fn Close_port(port_name: Text) {
        port::close(port_name.get()?)?;
    }

    fn Comm_accept(
        port_name: Text, info: InfoHandle, root: c_int, comm: Communicator, newcomm: Out<CommHandle>,
    ) {
        newcomm.set(abi::COMM_NULL);
        let side = |group: &Group, port: &str, root, timeout| group.accept(port, root, timeout);
        newcomm.set(dynamic::meet(comm, side, || port_name.get(), info, root)?);
    }

    fn Comm_connect(
        port_name: Text, info: InfoHandle, root: c_int, comm: Communicator, newcomm: Out<CommHandle>,
    ) {
        newcomm.set(abi::COMM_NULL);
        let side = |group: &Group, port: &str, root, timeout| group.connect(port, root, timeout);
        newcomm.set(dynamic::meet(comm, side, || port_name.get(), info, root)?);
    }

    fn Comm_join(fd: c_int, intercomm: Out<CommHandle>) {
        intercomm.set(abi::COMM_NULL);
        if fd < 0 {
            bail!(Arg, "fd is {fd}, which is not a descriptor");
        }
        // SAFETY: the program keeps its socket open during the call.
        let bridge = runtime::get()?.job.connect_over(unsafe { BorrowedFd::borrow_raw(fd) })?;
        intercomm.set(Communicator::resolve(abi::COMM_SELF)?.adopt(bridge)?);
    }

    fn Comm_disconnect(comm: Out<CommHandle>) {
        let taken = Communicator::take(comm.get())?;
        let handle = comm.replace(abi::COMM_NULL);
        taken.disconnect().map_err(|error| error.on(handle))?;
    }

    fn Publish_name(service_name: Text, info: InfoHandle, port_name: Text) {
        Info::hints(info)?;
        port::publish(service_name.trimmed()?, port_name.get()?)?;
    }

    fn Lookup_name(service_name: Text, info: InfoHandle, port_name: TextOut<{ abi::MAX_PORT_NAME }>) {
        Info::hints(info)?;
        port_name.set(Names::from_env()?.look_up(service_name.trimmed()?)?.as_bytes());
    }

    fn Unpublish_name(service_name: Text, info: InfoHandle, _port_name: Text) {
        Info::hints(info)?;
        port::unpublish(service_name.trimmed()?)?;
    }

    fn Comm_spawn(
        command: Text, argv: Texts, maxprocs: c_int, info: InfoHandle, root: c_int, comm: Communicator,
        intercomm: Out<CommHandle>, array_of_errcodes: Array<c_int>,
    ) {
        let commands =
            || Ok(vec![Command { name: command.trimmed()?, args: argv.arguments(), ranks: maxprocs, info }]);
        spawn(comm, commands, root, intercomm, array_of_errcodes)?;
    }

    fn Comm_spawn_multiple(
        count: Count, array_of_commands: Texts, array_of_argv: ArgumentLists,
        array_of_maxprocs: ArrayIn<c_int>, array_of_info: ArrayIn<InfoHandle>, root: c_int,
        comm: Communicator, intercomm: Out<CommHandle>, array_of_errcodes: Array<c_int>,
    ) {
        let commands = || {
            let count = count.get()?;
            let (ranks, infos) = (array_of_maxprocs.0.cells(count)?, array_of_info.0.cells(count)?);
            let command = |index| {
                let (name, args) =
                    (array_of_commands.at(index).trimmed()?, array_of_argv.at(index, count).arguments());
                Ok(Command { name, args, ranks: ranks[index].get(), info: infos[index].get() })
            };
            (0..count).map(command).collect()
        };
        spawn(comm, commands, root, intercomm, array_of_errcodes)?;
    }

    fn Comm_get_parent(parent: Out<CommHandle>) {
        parent.set(Communicator::parent());
    }
}

fn spawn(
    comm: Communicator,
    commands: impl FnOnce() -> Result<Vec<Command>>,
    root: c_int,
    intercomm: Out<CommHandle>,
    codes: Array<c_int>,
) -> Result<()> {
    let children = Cell::new(0);
    let spawned = dynamic::spawn(comm, commands, root, &children);
    intercomm.set(*spawned.as_ref().unwrap_or(&abi::COMM_NULL));
    let code = spawned.as_ref().map_or_else(|error| error.class() as c_int, |_| abi::SUCCESS);
    codes.unless_null(children.get())?.iter().for_each(|place| place.set(code));
    spawned.map(drop)
}
