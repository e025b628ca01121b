//! The ports that this process has opened, and the names that it has published.
//!
//! The locks here guard only the two maps, and are never held while waiting.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Mutex;

use weft_transport::{Names, Port, Publication};

use crate::error::{Result, bail, error};
use crate::{abi, lock, runtime};

static OPEN: Mutex<BTreeMap<Vec<u8>, Port>> = Mutex::new(BTreeMap::new());
static PUBLISHED: Mutex<BTreeMap<Vec<u8>, Publication>> = Mutex::new(BTreeMap::new());

pub fn open() -> Result<Vec<u8>> {
    let port = runtime::get()?.job.open_port()?;
    let name = port.name().as_bytes().to_vec();
    lock(&OPEN).insert(name.clone(), port);
    Ok(name)
}

pub fn close(name: &[u8]) -> Result<()> {
    let port = lock(&OPEN).remove(name.trim_ascii());
    port.map(drop).ok_or_else(|| error!(Port, "this process has no open port of that name"))
}

pub fn publish(service: &[u8], port: &[u8]) -> Result<()> {
    let room = 1..abi::MAX_PORT_NAME as usize;
    let Some(port) = str::from_utf8(port.trim_ascii()).ok().filter(|port| room.contains(&port.len())) else {
        bail!(Port, "a port name is text of 1 to {} bytes", room.end - 1);
    };
    let publication = Names::from_env()?.publish(service, port)?;
    lock(&PUBLISHED).insert(service.to_vec(), publication);
    Ok(())
}

pub fn unpublish(service: &[u8]) -> Result<()> {
    let publication = lock(&PUBLISHED).remove(service);
    publication
        .map(drop)
        .ok_or_else(|| error!(Service, "this process has not published \"{}\"", service.escape_ascii()))
}

pub fn withdraw_all() {
    drop(mem::take(&mut *lock(&PUBLISHED)));
    drop(mem::take(&mut *lock(&OPEN)));
}
