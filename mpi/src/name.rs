//! The names that a program gives to communicators, datatypes and windows.

use std::borrow::Cow;
use std::sync::Mutex;

use crate::lock;

#[derive(Default)]
pub struct Name(Mutex<Cow<'static, [u8]>>);

impl Name {
    pub const fn new(name: &'static str) -> Self {
        Self(Mutex::new(Cow::Borrowed(name.as_bytes())))
    }

    pub fn get(&self) -> Vec<u8> {
        lock(&self.0).to_vec()
    }

    pub fn set(&self, name: &[u8]) {
        *lock(&self.0) = name.trim_ascii_end().to_vec().into();
    }
}
