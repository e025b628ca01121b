//! Windows, and their synchronisation.

use std::ffi::{c_int, c_void};

use super::attribute::{Word, WordOut};
use super::entry::functions;
use super::parameter::{
    AddressOut, C, CBinding, Fortran, LargeC, Location, Opaque, Out, Parameter, parameters_in,
};
use super::text::{Text, TextOut};
use crate::abi;
use crate::attribute::Key;
use crate::communicator::Communicator;
use crate::errhandler::{self, Errhandler};
use crate::error::{Error, Owner, Result, error};
use crate::group::Roster;
use crate::handle::{ErrhandlerHandle, GroupHandle, InfoHandle, WinHandle};
use crate::info::Info;
use crate::window::{Flavor, Window};

impl<B: CBinding> Parameter<B> for Window {
    type Raw = WinHandle;

    #[inline(always)]
    unsafe fn accept(raw: WinHandle, _: &'static str) -> Result<Self> {
        Self::resolve(raw)
    }

    #[cold]
    #[inline(never)]
    fn owner(raw: WinHandle) -> Option<Owner> {
        Self::resolve(raw).ok().map(|_| raw.into())
    }
}

/// A displacement unit: an `int`, or an `MPI_Aint` in a `_c` function.
pub struct Unit(isize);

/// Where a [`Unit`] goes.
pub enum UnitOut {
    Int(Out<c_int>),
    Large(Out<isize>),
}

parameters_in! {
    [C Fortran] (raw: c_int, _) -> Unit { Ok(Self(raw as isize)) }
    [LargeC] (raw: isize, _) -> Unit { Ok(Self(raw)) }
    [C Fortran] (raw: *mut c_int, name) -> UnitOut where SINGLE {
        // SAFETY: the caller's promise is passed on.
        unsafe { <Out<c_int> as Parameter<C>>::accept(raw, name) }.map(Self::Int)
    }
    [LargeC] (raw: *mut isize, name) -> UnitOut where SINGLE {
        // SAFETY: the caller's promise is passed on.
        unsafe { <Out<isize> as Parameter<C>>::accept(raw, name) }.map(Self::Large)
    }
}

impl UnitOut {
    fn set(self, unit: isize) -> Result<()> {
        let too_large =
            |_| error!(ValueTooLarge, "the displacement unit is {unit}: use MPI_Win_shared_query_c");
        match self {
            Self::Int(out) => out.set(unit.try_into().map_err(too_large)?),
            Self::Large(out) => out.set(unit),
        }
        Ok(())
    }
}

functions! {
    #[large]
    fn Win_create(
        base: Opaque<c_void>, size: isize, disp_unit: Unit, info: InfoHandle, comm: Communicator,
        win: Out<WinHandle>,
    ) {
        create(comm, Flavor::Create(base.0.cast()), size, disp_unit, info, win)?;
    }

    #[large]
    #[cptr]
    fn Win_allocate(
        size: isize, disp_unit: Unit, info: InfoHandle, comm: Communicator, baseptr: AddressOut,
        win: Out<WinHandle>,
    ) {
        baseptr.0.set(create(comm, Flavor::Allocate, size, disp_unit, info, win)?);
    }

    #[large]
    #[cptr]
    fn Win_allocate_shared(
        size: isize, disp_unit: Unit, info: InfoHandle, comm: Communicator, baseptr: AddressOut,
        win: Out<WinHandle>,
    ) {
        baseptr.0.set(create(comm, Flavor::Shared, size, disp_unit, info, win)?);
    }

    fn Win_create_dynamic(info: InfoHandle, comm: Communicator, win: Out<WinHandle>) {
        create(comm, Flavor::Dynamic, 0, Unit(1), info, win)?;
    }

    fn Win_attach(win: Window, base: Opaque<c_void>, size: isize) {
        // SAFETY: the standard requires the memory to stay valid while it is attached.
        unsafe { win.attach(base.0.cast(), size) }?;
    }

    fn Win_detach(win: Window, base: Location) {
        win.detach(base.0.addr())?;
    }

    #[large]
    #[cptr]
    fn Win_shared_query(win: Window, rank: c_int, size: Out<isize>, disp_unit: UnitOut, baseptr: AddressOut) {
        let (part, unit) = win.shared_part(rank)?;
        disp_unit.set(unit)?;
        size.set(part.len as isize);
        baseptr.0.set(part.pointer().cast());
    }

    fn Win_free(win: Out<WinHandle>) {
        Window::resolve(win.get())?.free().map_err(|error| error.on(win.get()))?;
        win.set(abi::WIN_NULL);
    }

    fn Win_get_group(win: Window, group: Out<GroupHandle>) {
        group.set(Roster::create(win.group().members())?);
    }

    fn Win_set_info(win: Window, info: InfoHandle) {
        win.state.hints.update(Info::hints(info)?)?;
    }

    fn Win_get_info(win: Window, info_used: Out<InfoHandle>) {
        info_used.set(win.state.hints.to_info()?);
    }

    fn Win_set_name(win: Window, win_name: Text) {
        win.state.name.set(win_name.get()?);
        win.group().set_name(&String::from_utf8_lossy(&win.state.name.get()));
    }

    fn Win_get_name(win: Window, win_name: TextOut<{ abi::MAX_OBJECT_NAME }>, resultlen: Out<c_int>) {
        resultlen.set(win_name.set(&win.state.name.get()));
    }

    fn Win_set_attr(win: Window, win_keyval: c_int, attribute_val: Word) {
        win.state.attributes.set(win.handle, Key::resolve::<WinHandle>(win_keyval)?, attribute_val.value())?;
    }

    fn Win_get_attr(win: Window, win_keyval: c_int, attribute_val: WordOut, flag: Out<c_int>) {
        attribute_val.set(win.attribute(win_keyval)?, flag);
    }

    fn Win_delete_attr(win: Window, win_keyval: c_int) {
        win.state.attributes.delete(win.handle, &Key::resolve::<WinHandle>(win_keyval)?)?;
    }

    fn Win_set_errhandler(win: Window, errhandler: Errhandler) {
        errhandler.attach(win.handle)?;
    }

    fn Win_get_errhandler(win: Window, errhandler: Out<ErrhandlerHandle>) {
        errhandler.set(Errhandler::of(win.handle).handle());
    }

    fn Win_call_errhandler(win: Window, errorcode: c_int) {
        errhandler::handle("MPI_Win_call_errhandler", &Error::from_code(errorcode).on(win.handle));
    }

    fn Win_fence(assert: c_int, win: Window) {
        win.fence(assert)?;
    }

    fn Win_post(group: Roster<'static>, assert: c_int, win: Window) {
        win.post(group, assert)?;
    }

    fn Win_start(group: Roster<'static>, assert: c_int, win: Window) {
        win.start(group, assert)?;
    }

    fn Win_complete(win: Window) {
        win.complete()?;
    }

    fn Win_wait(win: Window) {
        win.end_exposure(true)?;
    }

    fn Win_test(win: Window, flag: Out<c_int>) {
        flag.set(win.end_exposure(false)?.into());
    }

    fn Win_lock(lock_type: c_int, rank: c_int, assert: c_int, win: Window) {
        win.lock(lock_type, rank, assert)?;
    }

    fn Win_unlock(rank: c_int, win: Window) {
        win.unlock(rank)?;
    }

    fn Win_lock_all(assert: c_int, win: Window) {
        win.lock_all(assert)?;
    }

    fn Win_unlock_all(win: Window) {
        win.unlock_all()?;
    }

    #[hot]
    fn Win_flush(rank: c_int, win: Window) {
        win.flush(rank, false)?;
    }

    fn Win_flush_local(rank: c_int, win: Window) {
        win.flush(rank, true)?;
    }

    fn Win_flush_all(win: Window) {
        win.flush_all(false)?;
    }

    fn Win_flush_local_all(win: Window) {
        win.flush_all(true)?;
    }

    fn Win_sync(win: Window) {
        win.sync();
    }
}

/// Gives the address of this process's part.
fn create(
    comm: Communicator,
    flavor: Flavor,
    size: isize,
    Unit(unit): Unit,
    info: InfoHandle,
    win: Out<WinHandle>,
) -> Result<*mut c_void> {
    win.set(abi::WIN_NULL);
    // SAFETY: the standard requires the program's memory to stay valid until the window is freed.
    let window = unsafe { Window::create(comm, flavor, size, unit, info) }?;
    win.set(window.handle);
    Ok(window.base().cast())
}
