//! Every collective's schedules, run together on seeded layouts with sends that are never buffered.

use std::collections::{HashMap, VecDeque};

use weft_fabric::{Buffer, Span};
use weft_protocol::Rank;
use weft_protocol::schedule::{
    Across, Blocks, Collective, LARGEST_POST, Operator, Roster, Stage, Step, Steps,
};

const WORD: usize = size_of::<u64>();

#[derive(Clone, Copy, Debug)]
enum Act {
    Step(Step),
    Post(usize),
    Read(u32, usize),
}

/// The memory that a host's members post in, by member and round.
type Posts = HashMap<(u32, usize), Vec<u64>>;

struct Member<'a> {
    acts: &'a mut VecDeque<Act>,
    memory: &'a mut Vec<Vec<u64>>,
    posts: Option<&'a mut Posts>,
    seat: u32,
    round: usize,
}

fn span(words: &mut [u64]) -> Span {
    Span::new(words.as_mut_ptr().cast(), size_of_val(words))
}

fn words<'a>(span: Span) -> &'a mut [u64] {
    if span.len == 0 {
        return &mut [];
    }
    // SAFETY: every span in these tests is part of a vector that outlives the run.
    unsafe { std::slice::from_raw_parts_mut(span.pointer().cast(), span.len / WORD) }
}

impl Steps for Member<'_> {
    type Stage = Self;

    fn take(&mut self, step: Step) {
        self.acts.push_back(Act::Step(step));
    }

    fn scratch(&mut self, len: usize) -> Span {
        self.memory.push(vec![0; len / WORD]);
        span(self.memory.last_mut().unwrap())
    }

    fn stage(&mut self) -> Option<&mut Self> {
        self.posts.is_some().then_some(self)
    }
}

impl Member<'_> {
    fn post_of(&mut self, seat: u32, round: usize, len: usize) -> Span {
        let post = self.posts.as_mut().unwrap().entry((seat, round)).or_insert_with(|| vec![0; len / WORD]);
        assert!(post.len() == len / WORD && len <= LARGEST_POST);
        span(post)
    }
}

impl Stage for Member<'_> {
    fn open(&mut self, _: u64) {}

    fn room(&mut self, len: usize) -> Span {
        self.post_of(self.seat, self.round, len)
    }

    fn post(&mut self) {
        self.acts.push_back(Act::Post(self.round));
    }

    fn read(&mut self, member: u32, len: usize) -> Span {
        self.acts.push_back(Act::Read(member, self.round));
        self.post_of(member, self.round, len)
    }

    fn recall(&mut self, member: u32, len: usize) -> Span {
        self.post_of(member, self.round - 1, len)
    }

    fn turn(&mut self) {
        self.round += 1;
    }

    fn close(&mut self) {
        self.turn();
    }
}

/// Takes a member's call.
type Go<'a> = &'a mut dyn FnMut(Collective);

/// Each member's host, and whether hosts have stages.
struct World {
    nodes: Vec<u32>,
    staged: bool,
    commutes: bool,
    combine: fn(u64, u64) -> u64,
}

/// Composes two maps `x -> a * x + b`, which is associative but does not commute.
fn compose(left: u64, right: u64) -> u64 {
    let [(a, b), (c, d)] = [left, right].map(|map| ((map >> 32) as u32 | 1, map as u32));
    u64::from(a.wrapping_mul(c)) << 32 | u64::from(b.wrapping_mul(c).wrapping_add(d))
}

impl World {
    /// Runs the call that `make` passes on for each member. Returns who sent to whom.
    fn run(&self, mut make: impl FnMut(usize, Go)) -> Vec<(usize, usize)> {
        let size = self.nodes.len();
        let (mut acts, mut memory, mut posts) = (vec![VecDeque::new(); size], Vec::new(), HashMap::new());
        let mut seats = Vec::new();
        for (me, acts) in acts.iter_mut().enumerate() {
            let roster = Roster::new(0, me as u32, self.nodes.iter().copied());
            let (seat, staged) = (roster.neighbours().me, self.staged && roster.neighbours().size > 1);
            let posts = staged.then(|| posts.entry(self.nodes[me]).or_default());
            let mut member = Member { acts, memory: &mut memory, posts, seat, round: 0 };
            make(me, &mut |call| {
                call.schedule(&mut member, &roster, Operator { element: WORD, commutes: self.commutes })
            });
            seats.push(seat);
        }
        let mut wires: HashMap<(usize, usize), [VecDeque<Span>; 2]> = HashMap::new();
        let (mut unfinished, mut posted, mut moved) = (vec![0; size], HashMap::new(), true);
        while std::mem::take(&mut moved) {
            for me in 0..size {
                while let Some(&act) = acts[me].front() {
                    let mut start = |pair: (usize, usize), end: usize, buffer: Buffer| {
                        let wire = wires.entry(pair).or_default();
                        wire[end].push_back(buffer.span().unwrap());
                        unfinished[me] += 1;
                        if wire.iter().all(|queue| !queue.is_empty()) {
                            let [from, to] = wire.each_mut().map(|queue| queue.pop_front().unwrap());
                            words(to).copy_from_slice(words(from));
                            unfinished[pair.0] -= 1;
                            unfinished[pair.1] -= 1;
                        }
                    };
                    match act {
                        Act::Step(Step::Send(to, buffer)) => start((me, to as usize), 0, buffer),
                        Act::Step(Step::Receive(from, buffer)) => start((from as usize, me), 1, buffer),
                        Act::Step(Step::Wait) if unfinished[me] > 0 => break,
                        Act::Step(Step::Wait) => {}
                        Act::Step(Step::Copy(from, to)) => {
                            words(to.span().unwrap()).copy_from_slice(words(from.span().unwrap()))
                        }
                        Act::Step(Step::Combine(left, right, into)) => {
                            let pairs = words(left).iter().zip(&*words(right));
                            let result: Vec<u64> = pairs.map(|(&a, &b)| (self.combine)(a, b)).collect();
                            words(into).copy_from_slice(&result);
                        }
                        Act::Post(round) => _ = posted.insert((self.nodes[me], seats[me], round), ()),
                        Act::Read(seat, round) if !posted.contains_key(&(self.nodes[me], seat, round)) => {
                            break;
                        }
                        Act::Read(..) => {}
                    }
                    acts[me].pop_front();
                    moved = true;
                }
            }
        }
        assert!(acts.iter().all(VecDeque::is_empty), "a deadlock");
        assert!(unfinished.iter().all(|&count| count == 0), "a message was left over");
        wires.into_keys().collect()
    }

    /// Reduces to `root`, or everywhere, and returns each member's output.
    fn reduce(&self, inputs: &[Vec<u64>], root: Option<usize>, in_place: bool) -> Vec<Vec<u64>> {
        let (mut inputs, mut outputs) = (inputs.to_vec(), inputs.to_vec());
        self.run(|me, go| {
            let wanted = root.is_none_or(|root| root == me);
            let output = if wanted { span(&mut outputs[me]).into() } else { Buffer::EMPTY };
            let input = if wanted && in_place { output } else { span(&mut inputs[me]).into() };
            go(Collective::Reduce { input, output, root: root.map(from) });
        });
        outputs
    }

    fn total(&self, inputs: &[Vec<u64>]) -> Vec<u64> {
        let column = |index| inputs.iter().map(|input: &Vec<u64>| input[index]).reduce(self.combine).unwrap();
        (0..inputs[0].len()).map(column).collect()
    }
}

fn from(root: usize) -> Across {
    Across::From(Rank(root as u32))
}

struct Case {
    world: World,
    random: fastrand::Rng,
    size: usize,
    root: usize,
    in_place: bool,
}

impl Case {
    /// A number of words of which each member can have `copies`, spread over every algorithm's range.
    fn count(&mut self, copies: usize) -> usize {
        let most = 100_000 / self.size / copies;
        self.random.usize(..=most) >> (self.random.u32(..=most.ilog2()) * self.random.u32(..2))
    }

    fn data(&mut self, count: impl Fn(usize) -> usize) -> Vec<Vec<u64>> {
        (0..self.size).map(|me| (0..count(me)).map(|_| self.random.u64(..)).collect()).collect()
    }

    /// A count for each member, and whether they are even.
    fn counts(&mut self) -> (Vec<usize>, bool) {
        let (count, even) = (self.count(self.size), self.random.bool());
        ((0..self.size).map(|_| if even { count } else { self.random.usize(..=count) }).collect(), even)
    }
}

fn cases(check: impl Fn(&mut Case)) {
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let size = 1 + random.usize(..[4, 10, 40][seed as usize % 3]);
        let (hosts, mixed) = ([1, size, random.usize(1..=size)][random.usize(..3)], random.bool());
        let nodes = (0..size).map(|me| if mixed { me % hosts } else { me * hosts / size } as u32).collect();
        let commutes = random.bool();
        let world = World {
            nodes,
            staged: random.bool(),
            commutes,
            combine: if commutes { u64::wrapping_add } else { compose },
        };
        println!("seed {seed}: {:?}, staged {}", world.nodes, world.staged);
        check(&mut Case { world, size, root: random.usize(..size), in_place: random.bool(), random });
    }
}

/// Calls `then` with `all` divided by `counts`.
fn divided(all: &mut [u64], counts: &[usize], even: bool, then: impl FnOnce(Blocks)) {
    let (whole, mut start) = (span(all), 0);
    let block = |count: &usize| {
        start += count * WORD;
        whole.part(start - count * WORD, count * WORD).into()
    };
    let list: Vec<Buffer> = counts.iter().map(block).collect();
    then(if even { Blocks::Even(whole.into(), counts.len() as u32) } else { Blocks::Listed(&list) });
}

#[test]
fn a_broadcast_reaches_everyone_and_each_host_once() {
    cases(|case| {
        let count = case.count(1) * 8;
        let mut data = vec![vec![0; count]; case.size];
        data[case.root] = (0..count as u64).collect();
        let (root, nodes) = (from(case.root), &case.world.nodes);
        let pairs =
            case.world.run(|me, go| go(Collective::Broadcast { data: span(&mut data[me]).into(), root }));
        assert!(data.iter().all(|copy| copy.iter().copied().eq(0..count as u64)));
        let crossings = pairs.iter().filter(|(from, to)| nodes[*from] != nodes[*to]).count();
        assert_eq!(crossings, *nodes.iter().max().unwrap() as usize);
        case.world.run(|_, go| go(Collective::Barrier));
    });
}

#[test]
fn reductions_keep_rank_order() {
    cases(|case| {
        let count = case.count(1);
        let inputs = case.data(|_| count);
        let (world, total) = (&case.world, case.world.total(&inputs));
        assert!(world.reduce(&inputs, None, case.in_place).iter().all(|output| *output == total));
        assert!(world.reduce(&inputs, Some(case.root), case.in_place)[case.root] == total);
    });
}

#[test]
fn a_result_has_the_same_bits_whatever_the_algorithm() {
    cases(|case| {
        case.world.combine = |left, right| (left.rotate_left(7) ^ right).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let count = case.count(1) + 1;
        let inputs = case.data(|_| count);
        let long = case.world.reduce(&inputs, None, case.in_place);
        case.world.staged ^= true;
        let firsts: Vec<_> = inputs.iter().map(|input| vec![input[0]]).collect();
        let short = case.world.reduce(&firsts, Some(case.root), false);
        assert!(long.iter().all(|output| *output == long[0] && output[0] == short[case.root][0]));
    });
}

#[test]
fn scans_and_scattered_reductions_give_each_member_its_part() {
    cases(|case| {
        let (counts, _) = case.counts();
        let edges: Vec<usize> = (0..=case.size).map(|me| counts[..me].iter().sum::<usize>() * WORD).collect();
        let inputs = case.data(|_| edges[counts.len()] / WORD);
        let run = |call: &dyn Fn(usize, Span, Span, Go)| {
            let (mut inputs, mut outputs) = (inputs.clone(), inputs.clone());
            case.world.run(|me, go| {
                let output = span(&mut outputs[me]);
                call(me, if case.in_place { output } else { span(&mut inputs[me]) }, output, go);
            });
            outputs
        };
        let shares = run(&|me, input, output, go| {
            go(Collective::ReduceScatter {
                input: input.into(),
                output: output.part(0, counts[me] * WORD).into(),
                edges: &edges,
            });
        });
        let joined = shares.iter().zip(&counts).flat_map(|(share, &count)| &share[..count]);
        assert!(joined.eq(&case.world.total(&inputs)));
        for exclusive in [false, true] {
            let outputs = run(&|_, input, output, go| {
                go(Collective::Scan { input: input.into(), output: output.into(), exclusive })
            });
            for me in [0, case.root, case.size - 1] {
                assert!(outputs[me] == case.world.total(&inputs[..(me + usize::from(!exclusive)).max(1)]));
            }
        }
    });
}

#[test]
fn gathers_and_scatters_put_blocks_in_rank_order() {
    cases(|case| {
        let (counts, even) = case.counts();
        let mut mine = case.data(|me| counts[me]);
        let (all, root, in_place) = (mine.concat(), case.root, case.in_place);
        let own_only = |me: usize| {
            let blocks = mine.iter().enumerate();
            blocks
                .flat_map(|(owner, block)| {
                    block.iter().map(move |&word| word * u64::from(owner == me && in_place))
                })
                .collect()
        };
        let mut outputs: Vec<Vec<u64>> = (0..case.size).map(own_only).collect();
        let mut at_root = outputs[root].clone();
        case.world.run(|me, go| {
            let input = (!in_place).then(|| span(&mut mine[me]).into());
            divided(&mut outputs[me], &counts, even, |output| go(Collective::Allgather { input, output }));
        });
        assert!(outputs.iter().all(|output| *output == all));
        case.world.run(|me, go| {
            let input = (!in_place || me != root).then(|| span(&mut mine[me]).into());
            divided(&mut at_root, &counts, even, |all| {
                go(Collective::Gather { input, output: (me == root).then_some(all), root: from(root), even });
            });
        });
        assert!(at_root == all);
        (0..case.size).filter(|&me| !in_place || me != root).for_each(|me| mine[me].fill(0));
        case.world.run(|me, go| {
            let output = (!in_place || me != root).then(|| span(&mut mine[me]).into());
            divided(&mut at_root, &counts, even, |all| {
                go(Collective::Scatter {
                    input: (me == root).then_some(all),
                    output,
                    root: from(root),
                    even,
                });
            });
        });
        assert!(mine.concat() == all);
    });
}

#[test]
fn an_alltoall_transposes_blocks() {
    cases(|case| {
        let ((counts, even), size) = (case.counts(), case.size);
        let row = |me: usize| (0..size).map(|other| counts[(me + other) % size]).collect::<Vec<_>>();
        let block = |from: usize, to: usize| {
            (0..counts[(from + to) % size]).map(move |index| (index << 16 | from << 8 | to) as u64)
        };
        let mut inputs: Vec<Vec<u64>> =
            (0..size).map(|me| (0..size).flat_map(|to| block(me, to)).collect()).collect();
        let mut outputs = inputs.clone();
        case.world.run(|me, go| {
            divided(&mut inputs[me], &row(me), even, |input| {
                let input = (!case.in_place).then_some(input);
                divided(&mut outputs[me], &row(me), even, |output| {
                    go(Collective::Alltoall { input, output })
                });
            });
        });
        assert!(
            (0..size).all(|me| (0..size).flat_map(|from| block(from, me)).eq(outputs[me].iter().copied()))
        );
    });
}
