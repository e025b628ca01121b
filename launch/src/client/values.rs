//! Fits any bytes into a store of short printable strings.
//!
//! A value is its base64 text and an end mark, cut into parts under `key`, `key+1`, `key+2`...
//! A short value therefore costs one request to put and one to get, and an empty one is not empty.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::Protocol;
use crate::Error;

/// Leaves room for a part number within the 64 bytes that servers allow.
pub(crate) const MAX_KEY: usize = 52;
const END: char = '.';

pub(crate) fn encode(value: &[u8]) -> String {
    format!("{}{END}", URL_SAFE_NO_PAD.encode(value))
}

pub(super) fn put(store: &dyn Protocol, key: &str, value: &[u8]) -> Result<(), Error> {
    check(key)?;
    let text = encode(value);
    let room = store.room(text.len())?.max(1);
    for (index, start) in (0..text.len()).step_by(room).enumerate() {
        store.put(&part_key(key, index), &text[start..text.len().min(start + room)])?;
    }
    Ok(())
}

pub(super) fn get(store: &dyn Protocol, owner: u32, key: &str) -> Result<Option<Vec<u8>>, Error> {
    assemble(key, |part| store.get(owner, part))
}

/// Puts a value together from the parts that `get` finds.
pub(crate) fn assemble(
    key: &str,
    get: impl Fn(&str) -> Result<Option<String>, Error>,
) -> Result<Option<Vec<u8>>, Error> {
    check(key)?;
    let damaged = || Error::Value(key.to_owned());
    let Some(mut text) = get(key)? else { return Ok(None) };
    let mut index = 0;
    while !text.ends_with(END) {
        index += 1;
        text += &get(&part_key(key, index))?.ok_or_else(damaged)?;
    }
    text.pop();
    URL_SAFE_NO_PAD.decode(text).map(Some).map_err(|_| damaged())
}

fn part_key(key: &str, index: usize) -> String {
    if index == 0 { key.to_owned() } else { format!("{key}+{index}") }
}

fn check(key: &str) -> Result<(), Error> {
    let plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if plain && (1..=MAX_KEY).contains(&key.len()) { Ok(()) } else { Err(Error::Key(key.to_owned())) }
}
