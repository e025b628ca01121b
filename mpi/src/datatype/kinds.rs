//! The datatypes of Fortran's kinds of number, chosen by size or by precision and range.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;

use super::{Datatype, Recipe, predefined};
use crate::error::{Result, bail, error};
use crate::handle::DatatypeHandle;
use crate::{abi, lock};

/// Each kind's decimal range, from the smallest, as `selected_int_kind` counts it.
const INTEGERS: &[(c_int, &str)] =
    &[(2, "INTEGER1"), (4, "INTEGER2"), (9, "INTEGER4"), (18, "INTEGER8"), (38, "INTEGER16")];

/// Each kind's decimal precision and range, and its real and complex types.
const REALS: &[(c_int, c_int, [&str; 2])] = &[
    (6, 37, ["REAL4", "COMPLEX8"]),
    (15, 307, ["REAL8", "COMPLEX16"]),
    #[cfg(target_arch = "x86_64")]
    (18, 4931, ["LONG_DOUBLE", "C_LONG_DOUBLE_COMPLEX"]),
    (33, 4931, ["REAL16", "COMPLEX32"]),
];

pub fn integer(range: c_int) -> Result<DatatypeHandle> {
    let found = INTEGERS.iter().find(|(most, _)| range <= *most);
    let (_, name) = found.ok_or_else(|| error!(Arg, "no integer has a range of {range} digits"))?;
    parameterised(abi::COMBINER_F90_INTEGER, &[range], name)
}

/// `combiner` says whether it is real or complex. Either limit may be `MPI_UNDEFINED`, which is negative.
pub fn floating(combiner: c_int, precision: c_int, range: c_int) -> Result<DatatypeHandle> {
    if [precision, range] == [abi::UNDEFINED; 2] {
        bail!(Arg, "the precision and the range are both MPI_UNDEFINED");
    }
    let Some((.., names)) = REALS.iter().find(|kind| precision <= kind.0 && range <= kind.1) else {
        bail!(Arg, "no real has a precision of {precision} digits and a range of {range}");
    };
    parameterised(combiner, &[precision, range], names[usize::from(combiner == abi::COMBINER_F90_COMPLEX)])
}

/// These count as predefined and are never freed, so the same arguments give the same handle.
fn parameterised(combiner: c_int, arguments: &[c_int], name: &str) -> Result<DatatypeHandle> {
    static MADE: Mutex<BTreeMap<(c_int, Vec<c_int>), DatatypeHandle>> = Mutex::new(BTreeMap::new());
    let (mut made, key) = (lock(&MADE), (combiner, arguments.to_vec()));
    if let Some(&known) = made.get(&key) {
        return Ok(known);
    }
    let (kind, recipe) = (Datatype::predefined(predefined::named(name)), Recipe::new(combiner, false));
    let datatype =
        Datatype::new(kind.form.clone(), kind.signature.clone(), kind.element, recipe.integers(arguments));
    datatype.commit();
    Ok(*made.entry(key).or_insert(datatype.new_reference()?))
}

pub fn of_size(class: c_int, size: c_int) -> Result<DatatypeHandle> {
    let family = match class {
        abi::TYPECLASS_INTEGER => "INTEGER",
        abi::TYPECLASS_REAL => "REAL",
        abi::TYPECLASS_COMPLEX => "COMPLEX",
        _ => bail!(Arg, "{class} is not a class of types"),
    };
    let found = predefined::find_named(&format!("{family}{size}"));
    found.map(|found| found.handle()).ok_or_else(|| error!(Arg, "no {family} has {size} bytes"))
}
