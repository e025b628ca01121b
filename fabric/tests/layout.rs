//! Copy plans against a plain list of byte offsets.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use weft_fabric::{Buffer, Layout, Span};

/// A layout, and the offset of each of its bytes in packed order.
type Modelled = (Layout, Vec<isize>);

fn repeated(offsets: &[isize], count: usize, stride: isize) -> Vec<isize> {
    (0..count as isize).flat_map(|index| offsets.iter().map(move |offset| offset + index * stride)).collect()
}

fn layouts() -> impl Strategy<Value = Modelled> {
    let run = prop_oneof![0..40_usize, Just(4), Just(8), Just(16)];
    run.prop_map(|len| (Layout::bytes(len), (0..len as isize).collect::<Vec<_>>())).prop_recursive(
        3,
        12,
        4,
        |inner| {
            prop_oneof![
                (0..5_usize, -20..50_isize, any::<bool>(), inner.clone()).prop_map(
                    |(count, stride, dense, inner)| {
                        let stride = if dense { inner.0.size() as isize } else { stride };
                        (Layout::repeat(count, stride, &inner.0), repeated(&inner.1, count, stride))
                    }
                ),
                prop::collection::vec(((-3..6_isize).prop_map(|words| words * 8), inner), 0..4).prop_map(
                    |parts| {
                        let offsets =
                            parts.iter().flat_map(|(at, part)| part.1.iter().map(move |offset| at + offset));
                        (
                            Layout::sequence(parts.iter().map(|(at, part)| (*at, part.0.clone()))),
                            offsets.collect::<Vec<_>>(),
                        )
                    }
                ),
            ]
        },
    )
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Config::default() })]

    #[test]
    fn copies_in_pieces_touch_exactly_the_listed_bytes(
        (layout, offsets) in layouts(), count in 0..4_usize, extent in -30..90_isize, piece in 1..70_usize,
    ) {
        const MIDDLE: isize = 8192;
        let (layout, offsets) = (layout.with_extent(extent), repeated(&offsets, count, extent));
        let mut memory: Vec<u8> = (0..2 * MIDDLE).map(|index| (index % 251) as u8).collect();
        let mut expected = memory.clone();
        let buffer = Buffer::laid_out(memory.as_mut_ptr().wrapping_offset(MIDDLE), &layout, count);

        let mut packed = vec![0; buffer.len()];
        for (index, part) in packed.chunks_mut(piece).enumerate() {
            // SAFETY: `memory` is wider than any generated layout.
            unsafe { buffer.pack(index * piece, Span::new(part.as_mut_ptr(), part.len())) };
        }
        prop_assert_eq!(&packed, &offsets.iter().map(|at| expected[(MIDDLE + at) as usize]).collect::<Vec<_>>());

        packed.reverse();
        for (index, part) in packed.chunks(piece).enumerate() {
            // SAFETY: as above.
            unsafe { buffer.unpack(index * piece, Span::new(part.as_ptr(), part.len())) };
        }
        offsets.iter().zip(packed).for_each(|(at, byte)| expected[(MIDDLE + at) as usize] = byte);
        prop_assert!(memory == expected);
    }

    #[test]
    fn a_layout_lists_its_bytes_and_their_reach(
        (layout, offsets) in layouts(), count in 0..4_usize, extent in -30..90_isize,
    ) {
        let (layout, offsets, mut listed) = (layout.with_extent(extent), repeated(&offsets, count, extent), Vec::new());
        layout.for_each_run(count, |offset, len| listed.extend(offset..offset + len as isize));
        prop_assert_eq!(&listed, &offsets);
        let ends = offsets.iter().min().zip(offsets.iter().max());
        prop_assert_eq!(layout.reach(count), Some(ends.map_or(0..0, |(low, high)| *low..high + 1)));
    }
}
