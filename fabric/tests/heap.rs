//! The lock-free allocator under contention.

use std::thread;

use weft_fabric::heap::{self, Heap};

#[test]
fn threads_never_get_the_same_block() {
    thread::scope(|scope| {
        for mark in 1..=4_u8 {
            scope.spawn(move || {
                let mut held = std::collections::VecDeque::new();
                for round in 0..20_000_usize {
                    let mut block = heap::Vec::new_in(Heap);
                    block.resize(if round % 1000 == 0 { 300_000 } else { 1 + round % 700 }, mark);
                    held.push_back(block);
                    if held.len() > 8 {
                        assert!(held.pop_front().unwrap().iter().all(|&byte| byte == mark));
                    }
                }
            });
        }
    });
}
