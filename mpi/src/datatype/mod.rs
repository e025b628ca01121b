//! Datatypes. Each is compiled to a copy plan as it is built.

pub mod array;
pub mod construct;
pub mod external;
mod form;
pub mod kinds;
pub mod predefined;
mod recipe;
mod signature;

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use once_cell::race::OnceBox;
use weft_transport::Layout;

use self::form::Form;
use self::predefined::{Nature, Predefined};
pub use self::recipe::Recipe;
use self::signature::Signature;
pub use self::signature::Unit;
use crate::attribute::Attributes;
use crate::error::{Result, bail, error};
use crate::handle::DatatypeHandle;
use crate::name::Name;
use crate::table::Table;
use crate::{abi, lock};

static DERIVED: Table<DatatypeHandle, Datatype> = Table::new();

/// A predefined or derived datatype. Operations and larger datatypes share it, and may outlive its handle.
pub struct Datatype {
    form: Form,
    signature: Signature,
    element: Option<DatatypeHandle>,
    /// How many structs of several fields lie within each other.
    depth: usize,
    committed: AtomicBool,
    pub recipe: Recipe,
    pub name: Name,
    pub attributes: Attributes,
    /// Its handle, and how many times the program has yet to free that.
    handle: Mutex<(DatatypeHandle, usize)>,
    this: Weak<Self>,
}

impl Datatype {
    pub fn resolve(handle: DatatypeHandle) -> Result<&'static Self> {
        predefined::find(handle).map_or_else(|| DERIVED.get(handle), |found| Ok(Self::predefined(found)))
    }

    /// A datatype that may be used to communicate.
    pub fn resolve_committed(handle: DatatypeHandle) -> Result<&'static Self> {
        let datatype = Self::resolve(handle)?;
        if !datatype.committed.load(Relaxed) {
            bail!(Type, "datatype {handle} has not been committed: call MPI_Type_commit first");
        }
        Ok(datatype)
    }

    fn predefined(found: &'static Predefined) -> &'static Self {
        static MADE: [OnceBox<Arc<Datatype>>; predefined::PLACES] = [const { OnceBox::new() }; _];
        MADE[predefined::place(found.handle())].get_or_init(|| {
            let (form, signature) = match found.nature {
                Nature::Pair(value, index) => {
                    Self::pair([value, index].map(predefined::named)).expect("a pair is small")
                }
                Nature::Marker { lower } => (Form::marker(lower), Signature::Uniform(found)),
                _ => (Form::bytes(found.size(), found.alignment()), Signature::Uniform(found)),
            };
            let made =
                Self::new(form, signature, Some(found.handle()), Recipe::new(abi::COMBINER_NAMED, false));
            *lock(&made.handle) = (found.handle(), 1);
            made.name.set(found.full_name().as_bytes());
            made.commit();
            Box::new(made)
        })
    }

    /// A C struct of the two.
    fn pair([value, index]: [&'static Predefined; 2]) -> Option<(Form, Signature)> {
        let places = [(0, value), (value.size().next_multiple_of(index.alignment()) as isize, index)];
        let form = Form::gather(places.map(|(at, part)| Some((at, Self::predefined(part).form.clone()))))?;
        let parts = [value, index].map(|part| (part.size(), Signature::Uniform(part)));
        Some((form.padded()?, Signature::sequence(parts)?))
    }

    fn new(form: Form, signature: Signature, element: Option<DatatypeHandle>, recipe: Recipe) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            form,
            signature,
            element,
            depth: recipe.depth(),
            committed: false.into(),
            recipe,
            name: Name::default(),
            attributes: Attributes::default(),
            handle: Mutex::new((abi::DATATYPE_NULL, 0)),
            this: this.clone(),
        })
    }

    /// Makes a datatype that holds this one's elements, arranged as `form`.
    fn derive(&self, form: Option<Form>, recipe: Recipe) -> Result<DatatypeHandle> {
        Self::new(fitting(form)?, self.signature.clone(), self.element, recipe.of(self)).new_reference()
    }

    pub fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("a borrowed datatype is alive")
    }

    /// A handle for the program to free. It is the one that the program already has, if any.
    pub fn new_reference(&self) -> Result<DatatypeHandle> {
        let (handle, references) = &mut *lock(&self.handle);
        if *references == 0 {
            *handle = DERIVED.insert(self.share())?;
        }
        *references += 1;
        Ok(*handle)
    }

    /// The copy plan is already compiled, so this only permits its use.
    pub fn commit(&self) {
        self.committed.store(true, Relaxed);
    }

    pub fn free(handle: DatatypeHandle) -> Result<()> {
        let datatype = Self::resolve(handle)?.share();
        if datatype.is_predefined() {
            let name = predefined::find(handle).map_or(handle.to_string(), predefined::Predefined::full_name);
            bail!(Type, "{name} is predefined and cannot be freed");
        }
        if lock(&datatype.handle).1 == 1 {
            datatype.attributes.clear(handle)?;
        }
        let (_, references) = &mut *lock(&datatype.handle);
        *references -= 1;
        if *references == 0 {
            // SAFETY: a program may not free a handle that it is passing to another call, and an operation
            // that is under way holds its own reference.
            unsafe { DERIVED.remove(handle) }?;
        }
        Ok(())
    }

    pub fn is_predefined(&self) -> bool {
        use abi::{COMBINER_F90_COMPLEX, COMBINER_F90_INTEGER, COMBINER_F90_REAL, COMBINER_NAMED};
        matches!(
            self.recipe.combiner,
            COMBINER_NAMED | COMBINER_F90_REAL | COMBINER_F90_COMPLEX | COMBINER_F90_INTEGER
        )
    }

    /// The predefined type, possibly a pair, that this is made of, unless it is made of several.
    pub fn element(&self) -> Option<DatatypeHandle> {
        self.element
    }

    #[inline]
    pub fn layout(&self) -> &Layout {
        self.form.layout()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.layout().size()
    }

    pub fn lower_bound(&self) -> isize {
        self.form.lower_bound()
    }

    pub fn extent(&self) -> isize {
        self.form.extent()
    }

    /// The offsets that its data lies within, whatever its bounds.
    pub fn true_bounds(&self) -> Range<isize> {
        self.layout().reach(1).expect("one element fits")
    }

    /// Measures the first `amount` of an array of these in another unit. `None` if that splits an element.
    pub fn convert(&self, amount: usize, from: Unit, to: Unit) -> Option<usize> {
        self.signature.convert(amount, from, to).filter(|_| amount == 0 || self.size() > 0)
    }
}

impl Drop for Datatype {
    /// Each holds those that it was made from, in a chain that may be too long to drop by recursion.
    fn drop(&mut self) {
        let ancestors = &mut self.recipe.datatypes;
        while let Some(ancestor) = ancestors.pop() {
            if let Some(mut unused) = Arc::into_inner(ancestor) {
                ancestors.append(&mut unused.recipe.datatypes);
            }
        }
    }
}

fn fitting<T>(made: Option<T>) -> Result<T> {
    made.ok_or_else(|| error!(Count, "the datatype's size or bounds overflow the address space"))
}
