//! Info objects: keys and values, in the order that they were first set.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use crate::error::{Result, bail, error};
use crate::handle::InfoHandle;
use crate::table::Table;
use crate::{abi, lock};

static CREATED: Table<InfoHandle, Info> = Table::new();
/// `MPI_INFO_ENV`, in which the standard requires no key.
static EMPTY: Info = Info(Mutex::new(Vec::new()));

type Pairs = Vec<(Vec<u8>, Vec<u8>)>;

#[derive(Default)]
pub struct Info(Mutex<Pairs>);

impl Info {
    pub fn create() -> Result<InfoHandle> {
        CREATED.insert(Self::default())
    }

    pub fn resolve(handle: InfoHandle) -> Result<&'static Self> {
        if handle == abi::INFO_ENV { Ok(&EMPTY) } else { CREATED.get(handle) }
    }

    /// For an argument that gives a call hints, and so may be `MPI_INFO_NULL`.
    pub fn hints(handle: InfoHandle) -> Result<&'static Self> {
        if handle == abi::INFO_NULL { Ok(&EMPTY) } else { Self::resolve(handle) }
    }

    pub fn duplicate(&self) -> Result<InfoHandle> {
        CREATED.insert(Self(lock(&self.0).clone().into()))
    }

    pub fn free(handle: InfoHandle) -> Result<()> {
        Self::resolve(handle)?.to_change().map(drop)?;
        // SAFETY: a program may not free a handle that it is passing to another call.
        unsafe { CREATED.remove(handle) }.map(drop)
    }

    pub fn set(&self, key: &[u8], value: &[u8]) -> Result<()> {
        let length = value.len();
        if length > abi::MAX_INFO_VAL as usize {
            bail!(InfoValue, "the value has {length} bytes, and MPI_MAX_INFO_VAL is {}", abi::MAX_INFO_VAL);
        }
        let mut pairs = self.to_change()?;
        match position(&pairs, key)? {
            Some(known) => pairs[known].1 = value.to_vec(),
            None => pairs.push((key.to_vec(), value.to_vec())),
        }
        Ok(())
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let pairs = lock(&self.0);
        Ok(position(&pairs, key)?.map(|known| pairs[known].1.clone()))
    }

    pub fn delete(&self, key: &[u8]) -> Result<()> {
        let mut pairs = self.to_change()?;
        let known = position(&pairs, key)?;
        pairs.remove(known.ok_or_else(|| error!(InfoNokey, "there is no key \"{}\"", key.escape_ascii()))?);
        Ok(())
    }

    pub fn keys(&self) -> Vec<Vec<u8>> {
        lock(&self.0).iter().map(|(key, _)| key.clone()).collect()
    }

    /// The key `timeout`, which is in seconds.
    pub fn timeout(&self) -> Result<Option<Duration>> {
        let Some(text) = self.get(b"timeout")? else { return Ok(None) };
        let seconds = str::from_utf8(&text).ok().and_then(|text| text.trim().parse().ok());
        match seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
            None => bail!(InfoValue, "timeout is \"{}\", not a number of seconds", text.escape_ascii()),
            timeout => Ok(timeout),
        }
    }

    fn to_change(&self) -> Result<MutexGuard<'_, Pairs>> {
        if std::ptr::eq(self, &EMPTY) {
            bail!(Info, "MPI_INFO_ENV is predefined and cannot be changed or freed");
        }
        Ok(lock(&self.0))
    }
}

fn position(pairs: &Pairs, key: &[u8]) -> Result<Option<usize>> {
    let length = key.len();
    if !(1..=abi::MAX_INFO_KEY as usize).contains(&length) {
        bail!(InfoKey, "a key has 1 to {} bytes, not {length}", abi::MAX_INFO_KEY);
    }
    Ok(pairs.iter().position(|(known, _)| known == key))
}
