//! Info objects.

use std::ffi::c_int;

use super::entry::functions;
use super::environment::{ArgumentCount, Arguments};
use super::parameter::{Caller, Out, length};
use super::text::{Text, TextBuffer, TextOut};
use crate::abi;
use crate::error::{Result, error};
use crate::handle::InfoHandle;
use crate::info::Info;

functions! {
    #[anytime]
    fn Info_create(info: Out<InfoHandle>) {
        info.set(Info::create()?);
    }

    #[anytime]
    fn Info_create_env(_argc: ArgumentCount, _argv: Arguments, info: Out<InfoHandle>) {
        info.set(Info::resolve(abi::INFO_ENV)?.duplicate()?);
    }

    #[anytime]
    fn Info_dup(info: &'static Info, newinfo: Out<InfoHandle>) {
        newinfo.set(info.duplicate()?);
    }

    #[anytime]
    fn Info_free(info: Out<InfoHandle>) {
        Info::free(info.get())?;
        info.set(abi::INFO_NULL);
    }

    #[anytime]
    fn Info_set(info: &'static Info, key: Text, value: Text) {
        info.set(key.trimmed()?, value.trimmed()?)?;
    }

    #[anytime]
    fn Info_delete(info: &'static Info, key: Text) {
        info.delete(key.trimmed()?)?;
    }

    #[anytime]
    fn Info_get(info: &'static Info, key: Text, valuelen: c_int, value: TextBuffer, flag: Out<c_int>) {
        let room = length("valuelen", valuelen)? + 1;
        if let Some(found) = find(info, key, flag)? {
            value.room(room)?.set(&found);
        }
    }

    #[anytime]
    fn Info_get_string(
        info: &'static Info, key: Text, buflen: Out<c_int>, value: TextBuffer, flag: Out<c_int>,
        caller: Caller,
    ) {
        // Only C's length counts a terminator.
        let (room, terminator) = (length("buflen", buflen.get())?, usize::from(caller != Caller::Fortran));
        if let Some(found) = find(info, key, flag)? {
            if room > 0 {
                value.room(room + 1 - terminator)?.set(&found);
            }
            buflen.set((found.len() + terminator) as c_int);
        }
    }

    #[anytime]
    fn Info_get_valuelen(info: &'static Info, key: Text, valuelen: Out<c_int>, flag: Out<c_int>) {
        if let Some(found) = find(info, key, flag)? {
            valuelen.set(found.len() as c_int);
        }
    }

    #[anytime]
    fn Info_get_nkeys(info: &'static Info, nkeys: Out<c_int>) {
        nkeys.set(info.keys().len() as c_int);
    }

    #[anytime]
    fn Info_get_nthkey(info: &'static Info, n: c_int, key: TextOut<{ abi::MAX_INFO_KEY + 1 }>) {
        let keys = info.keys();
        let count = keys.len();
        key.set(keys.get(n as usize).ok_or_else(|| error!(Arg, "n is {n}, but there are {count} keys"))?);
    }
}

fn find(info: &Info, key: Text, flag: Out<c_int>) -> Result<Option<Vec<u8>>> {
    info.get(key.trimmed()?).inspect(|found| flag.set(found.is_some().into()))
}
