//! Which host each rank goes to.

use std::collections::HashMap;
use std::iter::repeat_n;

use super::Program;
use crate::Host;

/// Each rank's program and host.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Placement {
    /// The hosts that have ranks, in the order of their first. `None` is this one, whatever it was called.
    pub(super) hosts: Vec<Option<String>>,
    pub(super) programs: Vec<usize>,
    /// Indexes `hosts`.
    pub(super) nodes: Vec<usize>,
}

impl Placement {
    /// Ranks fill each entry's slots in turn, and then start again from the first entry.
    pub(super) fn new(programs: &[Program], hosts: &[Host], is_this_host: impl Fn(&str) -> bool) -> Self {
        let (mut placement, mut shared, mut nodes) = (Self::default(), slots(hosts), HashMap::new());
        for (number, program) in programs.iter().enumerate() {
            let mut own = slots(&program.hosts);
            for _ in 0..program.ranks {
                let name = own.next().or_else(|| shared.next());
                let node = *nodes.entry(name).or_insert_with(|| {
                    placement.node_of(name.filter(|name| !is_this_host(name)).map(str::to_owned))
                });
                placement.programs.push(number);
                placement.nodes.push(node);
            }
        }
        placement
    }

    fn node_of(&mut self, host: Option<String>) -> usize {
        self.hosts.iter().position(|known| *known == host).unwrap_or_else(|| {
            self.hosts.push(host);
            self.hosts.len() - 1
        })
    }

    /// The ranks on one of the hosts, each with its program.
    pub(super) fn ranks_on(&self, node: usize) -> Vec<(usize, usize)> {
        self.programs.iter().copied().enumerate().filter(|&(rank, _)| self.nodes[rank] == node).collect()
    }
}

fn slots(hosts: &[Host]) -> impl Iterator<Item = &str> {
    hosts.iter().flat_map(|host| repeat_n(&*host.name, host.slots as usize)).cycle()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(text: &str) -> Vec<Host> {
        text.split(',').map(|host| host.parse().unwrap()).collect()
    }

    #[test]
    fn ranks_fill_the_slots_and_go_round_again() {
        let programs = [Program::new(2, "x"), Program::new(1, "y").hosts(list("c")), Program::new(4, "z")];
        let placement = Placement::new(&programs, &list("a:2,here,b,localhost"), |name| name.len() > 1);
        assert_eq!(placement.hosts, [Some("a".into()), Some("c".into()), None, Some("b".into())]);
        assert_eq!(placement.nodes, [0, 0, 1, 2, 3, 2, 0]);
        assert_eq!(placement.ranks_on(0), [(0, 0), (1, 0), (6, 2)]);
    }
}
