//! Making datatypes, and asking about them.

use std::ffi::c_int;
use std::iter;

use super::entry::functions;
use super::numbers::{Distances, Lengths};
use super::parameter::{
    Array, ArrayIn, Caller, Count, CountOut, Displacement, DisplacementOut, Location, Out,
};
use super::text::{Text, TextOut};
use crate::abi;
use crate::datatype::array::Selection;
use crate::datatype::construct::Scale;
use crate::datatype::{Datatype, Recipe, kinds};
use crate::error::{Result, bail};
use crate::handle::DatatypeHandle;

type Old = &'static Datatype;
type New = Out<DatatypeHandle>;

functions! {
    #[large]
    fn Type_contiguous(caller: Caller, count: Count, oldtype: Old, newtype: New) {
        let count = count.get()?;
        newtype.set(oldtype.contiguous(count, recipe(caller, abi::COMBINER_CONTIGUOUS).counts(&[count]))?);
    }

    #[large]
    fn Type_vector(caller: Caller, count: Count, blocklength: Count, stride: Count, oldtype: Old, newtype: New) {
        let (count, length, stride) = (count.get()?, blocklength.get()?, stride.signed());
        let recipe = recipe(caller, abi::COMBINER_VECTOR).counts(&[count, length]).offsets([stride]);
        newtype.set(oldtype.vector(count, length, (stride, Scale::Elements), recipe)?);
    }

    #[large]
    fn Type_create_hvector(
        caller: Caller, count: Count, blocklength: Count, stride: Displacement, oldtype: Old, newtype: New,
    ) {
        newtype.set(hvector(caller, count, blocklength, stride.0, oldtype)?);
    }

    #[large]
    fn Type_indexed(
        caller: Caller, count: Count, array_of_blocklengths: Lengths, array_of_displacements: Lengths,
        oldtype: Old, newtype: New,
    ) {
        let count = count.get()?;
        let (lengths, places) = (array_of_blocklengths.read(count)?, array_of_displacements.signed(count)?);
        let recipe = recipe(caller, abi::COMBINER_INDEXED).counts(&[count]).counts(&lengths);
        newtype.set(oldtype.indexed(lengths, (&places, Scale::Elements), recipe.offsets(places.clone()))?);
    }

    #[large]
    fn Type_create_hindexed(
        caller: Caller, count: Count, array_of_blocklengths: Lengths, array_of_displacements: Distances,
        oldtype: Old, newtype: New,
    ) {
        newtype.set(hindexed(caller, count, array_of_blocklengths, array_of_displacements, oldtype)?);
    }

    #[large]
    fn Type_create_indexed_block(
        caller: Caller, count: Count, blocklength: Count, array_of_displacements: Lengths, oldtype: Old,
        newtype: New,
    ) {
        let (count, length) = (count.get()?, blocklength.get()?);
        let places = array_of_displacements.signed(count)?;
        let recipe = recipe(caller, abi::COMBINER_INDEXED_BLOCK).counts(&[count, length]).offsets(places.clone());
        newtype.set(oldtype.indexed(iter::repeat(length), (&places, Scale::Elements), recipe)?);
    }

    #[large]
    fn Type_create_hindexed_block(
        caller: Caller, count: Count, blocklength: Count, array_of_displacements: Distances, oldtype: Old,
        newtype: New,
    ) {
        let (count, length) = (count.get()?, blocklength.get()?);
        let places = array_of_displacements.read(count)?;
        let recipe = recipe(caller, abi::COMBINER_HINDEXED_BLOCK).counts(&[count, length]).distances(&places);
        newtype.set(oldtype.indexed(iter::repeat(length), (&places, Scale::Bytes), recipe)?);
    }

    #[large]
    fn Type_create_struct(
        caller: Caller, count: Count, array_of_blocklengths: Lengths, array_of_displacements: Distances,
        array_of_types: ArrayIn<DatatypeHandle>, newtype: New,
    ) {
        newtype.set(structure(caller, count, array_of_blocklengths, array_of_displacements, array_of_types)?);
    }

    #[large]
    fn Type_create_subarray(
        caller: Caller, ndims: c_int, array_of_sizes: Lengths, array_of_subsizes: Lengths,
        array_of_starts: Lengths, order: c_int, oldtype: Old, newtype: New,
    ) {
        let rank = super::topology::dimensions(ndims)?;
        let sizes = array_of_sizes.read(rank)?;
        let (lengths, starts) = (array_of_subsizes.read(rank)?, array_of_starts.read(rank)?);
        let ranges = (0..rank).map(|axis| Selection::range(axis, sizes[axis], lengths[axis], starts[axis]));
        let recipe = recipe(caller, abi::COMBINER_SUBARRAY).integers(&[ndims]);
        let recipe = recipe.counts(&sizes).counts(&lengths).counts(&starts).integers(&[order]);
        newtype.set(oldtype.part_of_array(ranges.collect::<Result<_>>()?, order, recipe)?);
    }

    #[large]
    fn Type_create_darray(
        caller: Caller, size: c_int, rank: c_int, ndims: c_int, array_of_gsizes: Lengths,
        array_of_distribs: ArrayIn<c_int>, array_of_dargs: ArrayIn<c_int>, array_of_psizes: ArrayIn<c_int>,
        order: c_int, oldtype: Old, newtype: New,
    ) {
        let axes = super::topology::dimensions(ndims)?;
        let (sizes, grid) = (array_of_gsizes.read(axes)?, array_of_psizes.read(axes)?);
        let (kinds, blocks) = (array_of_distribs.read(axes)?, array_of_dargs.read(axes)?);
        let recipe = recipe(caller, abi::COMBINER_DARRAY).integers(&[size, rank, ndims]).counts(&sizes);
        let recipe = recipe.integers(&kinds).integers(&blocks).integers(&grid).integers(&[order]);
        let shares = Selection::shares((rank, size), &sizes, iter::zip(kinds, blocks), &grid)?;
        newtype.set(oldtype.part_of_array(shares, order, recipe)?);
    }

    #[large]
    fn Type_create_resized(caller: Caller, oldtype: Old, lb: Displacement, extent: Displacement, newtype: New) {
        let recipe = recipe(caller, abi::COMBINER_RESIZED).distances(&[lb.0, extent.0]);
        newtype.set(oldtype.resized(lb.0, extent.0, recipe)?);
    }

    fn Type_dup(oldtype: DatatypeHandle, newtype: New) {
        newtype.set(abi::DATATYPE_NULL);
        newtype.set(Datatype::duplicate(oldtype, Recipe::new(abi::COMBINER_DUP, false))?);
    }

    fn Type_create_f90_integer(r: c_int, newtype: New) {
        newtype.set(kinds::integer(r)?);
    }

    fn Type_create_f90_real(p: c_int, r: c_int, newtype: New) {
        newtype.set(kinds::floating(abi::COMBINER_F90_REAL, p, r)?);
    }

    fn Type_create_f90_complex(p: c_int, r: c_int, newtype: New) {
        newtype.set(kinds::floating(abi::COMBINER_F90_COMPLEX, p, r)?);
    }

    fn Type_match_size(typeclass: c_int, size: c_int, datatype: New) {
        datatype.set(kinds::of_size(typeclass, size)?);
    }

    fn Type_commit(datatype: Out<DatatypeHandle>) {
        Datatype::resolve(datatype.get())?.commit();
    }

    fn Type_free(datatype: Out<DatatypeHandle>) {
        Datatype::free(datatype.get())?;
        datatype.set(abi::DATATYPE_NULL);
    }

    #[hot]
    #[large]
    fn Type_size(datatype: &'static Datatype, size: CountOut) {
        size.set(Some(datatype.size()));
    }

    fn Type_size_x(datatype: &'static Datatype, size: Out<i64>) {
        size.set(datatype.size() as i64);
    }

    #[large]
    fn Type_get_extent(datatype: &'static Datatype, lb: DisplacementOut, extent: DisplacementOut) {
        lb.0.set(datatype.lower_bound());
        extent.0.set(datatype.extent());
    }

    fn Type_get_extent_x(datatype: &'static Datatype, lb: Out<i64>, extent: Out<i64>) {
        lb.set(datatype.lower_bound() as i64);
        extent.set(datatype.extent() as i64);
    }

    #[large]
    fn Type_get_true_extent(datatype: &'static Datatype, true_lb: DisplacementOut, true_extent: DisplacementOut) {
        true_lb.0.set(datatype.true_bounds().start);
        true_extent.0.set(datatype.true_bounds().len() as isize);
    }

    fn Type_get_true_extent_x(datatype: &'static Datatype, true_lb: Out<i64>, true_extent: Out<i64>) {
        true_lb.set(datatype.true_bounds().start as i64);
        true_extent.set(datatype.true_bounds().len() as i64);
    }

    fn Type_get_envelope(
        datatype: &'static Datatype, num_integers: Out<c_int>, num_addresses: Out<c_int>,
        num_datatypes: Out<c_int>, combiner: Out<c_int>,
    ) {
        let recipe = datatype.recipe.require_small()?;
        CountOut::Int(num_integers).set(Some(recipe.integers.len()));
        num_addresses.set(recipe.addresses.len() as c_int);
        num_datatypes.set(recipe.datatypes.len() as c_int);
        combiner.set(recipe.combiner);
    }

    #[c_only]
    fn Type_get_envelope_c(
        datatype: &'static Datatype, num_integers: Out<i64>, num_addresses: Out<i64>,
        num_large_counts: Out<i64>, num_datatypes: Out<i64>, combiner: Out<c_int>,
    ) {
        let recipe = &datatype.recipe;
        num_integers.set(recipe.integers.len() as i64);
        num_addresses.set(recipe.addresses.len() as i64);
        num_large_counts.set(recipe.large_counts.len() as i64);
        num_datatypes.set(recipe.datatypes.len() as i64);
        combiner.set(recipe.combiner);
    }

    fn Type_get_contents(
        datatype: &'static Datatype, max_integers: c_int, max_addresses: c_int, max_datatypes: c_int,
        array_of_integers: Array<c_int>, array_of_addresses: Array<isize>,
        array_of_datatypes: Array<DatatypeHandle>,
    ) {
        let rooms = [max_integers, max_addresses, max_datatypes].map(i64::from);
        contents(datatype.recipe.require_small()?, rooms, array_of_integers, array_of_addresses, array_of_datatypes)?;
    }

    #[c_only]
    fn Type_get_contents_c(
        datatype: &'static Datatype, max_integers: i64, max_addresses: i64, max_large_counts: i64,
        max_datatypes: i64, array_of_integers: Array<c_int>, array_of_addresses: Array<isize>,
        array_of_large_counts: Array<i64>, array_of_datatypes: Array<DatatypeHandle>,
    ) {
        let (recipe, rooms) = (&datatype.recipe, [max_integers, max_addresses, max_datatypes]);
        require_room("max_large_counts", max_large_counts, recipe.large_counts.len())?;
        array_of_large_counts.write(&recipe.large_counts)?;
        contents(recipe, rooms, array_of_integers, array_of_addresses, array_of_datatypes)?;
    }

    fn Type_set_name(datatype: &'static Datatype, type_name: Text) {
        datatype.name.set(type_name.get()?);
    }

    fn Type_get_name(
        datatype: &'static Datatype, type_name: TextOut<{ abi::MAX_OBJECT_NAME }>, resultlen: Out<c_int>,
    ) {
        resultlen.set(type_name.set(&datatype.name.get()));
    }

    #[anytime]
    fn Get_address(location: Location, address: Out<isize>) {
        address.set(location.0.expose_provenance() as isize);
    }

    fn Aint_add(base: isize, disp: isize) -> isize {
        base.wrapping_add(disp)
    }

    fn Aint_diff(addr1: isize, addr2: isize) -> isize {
        addr1.wrapping_sub(addr2)
    }
}

fn recipe(caller: Caller, combiner: c_int) -> Recipe {
    Recipe::new(combiner, caller == Caller::LargeC)
}

pub fn hvector(
    caller: Caller,
    count: Count,
    length: Count,
    stride: isize,
    old: Old,
) -> Result<DatatypeHandle> {
    let (count, length) = (count.get()?, length.get()?);
    let recipe = recipe(caller, abi::COMBINER_HVECTOR).counts(&[count, length]).distances(&[stride]);
    old.vector(count, length, (stride, Scale::Bytes), recipe)
}

pub fn hindexed(
    caller: Caller,
    count: Count,
    lengths: Lengths,
    places: Distances,
    old: Old,
) -> Result<DatatypeHandle> {
    let count = count.get()?;
    let (lengths, places) = (lengths.read(count)?, places.read(count)?);
    let recipe = recipe(caller, abi::COMBINER_HINDEXED).counts(&[count]).counts(&lengths).distances(&places);
    old.indexed(lengths, (&places, Scale::Bytes), recipe)
}

pub fn structure(
    caller: Caller,
    count: Count,
    lengths: Lengths,
    places: Distances,
    types: ArrayIn<DatatypeHandle>,
) -> Result<DatatypeHandle> {
    let count = count.get()?;
    let (lengths, places) = (lengths.read(count)?, places.read(count)?);
    let types: Vec<_> = types.read(count)?.into_iter().map(Datatype::resolve).collect::<Result<_>>()?;
    let recipe = recipe(caller, abi::COMBINER_STRUCT).counts(&[count]).counts(&lengths).distances(&places);
    Datatype::structure(&lengths, &places, &types, recipe)
}

fn contents(
    recipe: &Recipe,
    [max_integers, max_addresses, max_datatypes]: [i64; 3],
    integers: Array<c_int>,
    addresses: Array<isize>,
    datatypes: Array<DatatypeHandle>,
) -> Result<()> {
    if recipe.combiner == abi::COMBINER_NAMED {
        bail!(Type, "a predefined datatype has no contents");
    }
    require_room("max_integers", max_integers, recipe.integers.len())?;
    require_room("max_addresses", max_addresses, recipe.addresses.len())?;
    require_room("max_datatypes", max_datatypes, recipe.datatypes.len())?;
    integers.write(&recipe.integers)?;
    addresses.write(&recipe.addresses)?;
    for (place, datatype) in datatypes.cells(recipe.datatypes.len())?.iter().zip(&recipe.datatypes) {
        place.set(datatype.new_reference()?);
    }
    Ok(())
}

fn require_room(name: &'static str, room: i64, needed: usize) -> Result<()> {
    if room < needed as i64 {
        bail!(Arg, "{name} is {room}, but the datatype has {needed}");
    }
    Ok(())
}
