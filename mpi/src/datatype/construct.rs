//! The constructors of derived datatypes. Each takes the recipe of the call, and adds the old types to it.

use std::sync::atomic::Ordering::Relaxed;

use super::form::Form;
use super::signature::Signature;
use super::{Datatype, Recipe, fitting};
use crate::error::{Result, bail};
use crate::handle::DatatypeHandle;

/// Copying recurses into each struct, on whichever thread's stack moves the message.
const DEEPEST: usize = 1024;

/// What a constructor's strides and displacements count.
#[derive(Clone, Copy)]
pub enum Scale {
    Elements,
    Bytes,
}

impl Datatype {
    fn in_bytes(&self, distance: isize, scale: Scale) -> Option<isize> {
        match scale {
            Scale::Elements => distance.checked_mul(self.extent()),
            Scale::Bytes => Some(distance),
        }
    }

    pub fn contiguous(&self, count: usize, recipe: Recipe) -> Result<DatatypeHandle> {
        self.derive(self.form.times(count), recipe)
    }

    /// `count` blocks, each of `length` elements.
    pub fn vector(
        &self,
        count: usize,
        length: usize,
        (stride, scale): (isize, Scale),
        recipe: Recipe,
    ) -> Result<DatatypeHandle> {
        let form = || self.form.times(length)?.repeated(count, self.in_bytes(stride, scale)?);
        self.derive(form(), recipe)
    }

    /// Blocks of these lengths at these displacements.
    pub fn indexed(
        &self,
        lengths: impl IntoIterator<Item = usize>,
        (displacements, scale): (&[isize], Scale),
        recipe: Recipe,
    ) -> Result<DatatypeHandle> {
        let block = |(length, &at)| Some((self.in_bytes(at, scale)?, self.form.times(length)?));
        self.derive(Form::gather(lengths.into_iter().zip(displacements).map(block)), recipe)
    }

    pub fn structure(
        lengths: &[usize],
        displacements: &[isize],
        datatypes: &[&Self],
        recipe: Recipe,
    ) -> Result<DatatypeHandle> {
        let fields = || lengths.iter().zip(datatypes);
        let blocks =
            fields().zip(displacements).map(|((&length, old), &at)| Some((at, old.form.times(length)?)));
        let form = fitting(Form::gather(blocks).and_then(Form::padded))?;
        let signatures = fields().map(|(length, old)| (length * old.size(), old.signature.clone()));
        let mut elements =
            fields().filter(|(length, old)| *length * old.size() > 0).map(|(_, old)| old.element());
        let element = elements.next().flatten().filter(|&first| elements.all(|other| other == Some(first)));
        let recipe = datatypes.iter().fold(recipe, |recipe, old| recipe.of(old));
        if recipe.depth() > DEEPEST {
            bail!(
                Type,
                "structs can be nested at most {DEEPEST} deep: make one struct of many fields instead"
            );
        }
        Self::new(form, fitting(Signature::sequence(signatures))?, element, recipe).new_reference()
    }

    pub fn resized(&self, lower_bound: isize, extent: isize, recipe: Recipe) -> Result<DatatypeHandle> {
        self.derive(self.form.resized(lower_bound, extent), recipe)
    }

    /// A copy of the datatype that `handle` names, with those attributes that ask to be copied.
    pub fn duplicate(handle: DatatypeHandle, recipe: Recipe) -> Result<DatatypeHandle> {
        let old = Self::resolve(handle)?;
        let copy = old.derive(Some(old.form.clone()), recipe)?;
        let new = Self::resolve(copy)?;
        new.committed.store(old.committed.load(Relaxed), Relaxed);
        old.attributes.copy_to(handle, &new.attributes).inspect_err(|_| drop(Self::free(copy)))?;
        Ok(copy)
    }
}
