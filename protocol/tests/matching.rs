//! The hashed matcher against two plain lists searched from the front.

use std::ptr;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use weft_protocol::matcher::{Posted, Unexpected};
use weft_protocol::{ContextId, Envelope, Intent, Operation, Rank, Receive, Tag};

#[derive(Clone, Debug)]
enum Action {
    Arrive(Envelope),
    Receive(Envelope),
    /// A matched probe.
    Hide(Envelope),
    Cancel(prop::sample::Index),
}

fn envelopes(wildcards: f64) -> impl Strategy<Value = Envelope> {
    let part =
        || (prop::bool::weighted(wildcards), 0..3_u32).prop_map(|(any, number)| (!any).then_some(number));
    (0..2_u64, part(), part()).prop_map(|(context, source, tag)| {
        Envelope::pattern(ContextId(context), source.map(Rank), tag.map(Tag))
    })
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    prop_oneof![Just(0.0), Just(0.05), Just(0.4)].prop_flat_map(|wildcards| {
        let action = prop_oneof![
            8 => envelopes(0.0).prop_map(Action::Arrive),
            8 => envelopes(wildcards).prop_map(Action::Receive),
            1 => envelopes(wildcards).prop_map(Action::Hide),
            1 => any::<prop::sample::Index>().prop_map(Action::Cancel),
        ];
        prop::collection::vec(action, 0..300)
    })
}

fn matches(pattern: Envelope, message: Envelope) -> bool {
    pattern.context == message.context
        && pattern.source().is_none_or(|source| Some(source) == message.source())
        && pattern.tag().is_none_or(|tag| Some(tag) == message.tag())
}

fn take_first<T>(list: &mut Vec<T>, test: impl Fn(&T) -> bool) -> Option<T> {
    list.iter().position(test).map(|index| list.remove(index))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 500, ..Config::default() })]

    #[test]
    fn it_pairs_what_the_lists_pair(actions in actions()) {
        let (mut posted, mut unexpected) = (Posted::default(), Unexpected::default());
        let (mut receives, mut messages) = (Vec::<(Envelope, &'static Operation)>::new(), Vec::<(Envelope, usize)>::new());
        for (number, action) in actions.into_iter().enumerate() {
            match action {
                Action::Arrive(message) => {
                    let expected = take_first(&mut receives, |receive| matches(receive.0, message));
                    let taken = posted.take(message).map(|(_, operation)| ptr::from_ref(operation));
                    prop_assert_eq!(taken, expected.map(|(_, operation)| ptr::from_ref(operation)));
                    if expected.is_none() {
                        unexpected.push(message, number);
                        messages.push((message, number));
                    }
                }
                Action::Receive(pattern) => {
                    let expected = take_first(&mut messages, |message| matches(pattern, message.0));
                    prop_assert_eq!(unexpected.find(pattern).map(|id| unexpected.remove(id)), expected);
                    if expected.is_none() {
                        let operation: &'static Operation = Box::leak(Box::default());
                        // SAFETY: the operation is new.
                        unsafe { posted.push(&Receive { link: None, pattern, intent: Intent::Peek }, operation) };
                        receives.push((pattern, operation));
                    }
                }
                Action::Hide(pattern) => {
                    let found = unexpected.find(pattern).inspect(|&id| unexpected.hide(id));
                    let expected = take_first(&mut messages, |message| matches(pattern, message.0));
                    prop_assert_eq!(found.map(|id| *unexpected.get_mut(id).1), expected.map(|message| message.1));
                }
                Action::Cancel(index) if !receives.is_empty() => {
                    let (pattern, operation) = receives.remove(index.index(receives.len()));
                    // SAFETY: the model says that it is posted.
                    prop_assert_eq!(unsafe { posted.remove(operation) }.pattern, pattern);
                }
                Action::Cancel(_) => {}
            }
            prop_assert_eq!(posted.iter().count(), receives.len());
        }
    }
}
