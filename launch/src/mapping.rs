//! `PMI_process_mapping`, the launcher's account of which ranks share a node.

use std::iter::repeat_n;

pub(crate) const KEY: &str = "PMI_process_mapping";

/// The mapping of ranks that are on these nodes.
pub(crate) fn describe(nodes: &[usize]) -> String {
    let runs: Vec<_> = nodes.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect();
    let blocks = runs.chunk_by(|&(node, ranks), &next| next == (node + 1, ranks));
    let items: String =
        blocks.map(|block| format!(",({},{},{})", block[0].0, block.len(), block[0].1)).collect();
    format!("(vector{items})")
}

/// The node of each of `size` ranks.
///
/// The text is `(vector,ITEM,...)`, and repeats until every rank is placed. An item is
/// `(first node,nodes,ranks on each)`; MPICH 4 also writes a bare node for one rank, and `[ITEM,...]xTIMES`.
pub(crate) fn parse(text: &str, size: u32) -> Option<Vec<u32>> {
    let mut parser = Parser { rest: text.strip_prefix("(vector,")?, size: size as usize };
    let nodes = parser.items()?;
    (parser.rest == ")").then(|| nodes.into_iter().cycle().take(parser.size).collect())
}

/// Each method consumes what it is named for, and yields at least one node and at most `size`.
struct Parser<'a> {
    rest: &'a str,
    size: usize,
}

impl Parser<'_> {
    fn items(&mut self) -> Option<Vec<u32>> {
        let mut nodes = self.item()?;
        while self.skip(",").is_some() {
            nodes.extend(self.item()?);
            nodes.truncate(self.size);
        }
        Some(nodes)
    }

    fn item(&mut self) -> Option<Vec<u32>> {
        if let Some(first) = self.number_after("(") {
            let (nodes, ranks) = (self.count_after(",")?, self.count_after(",")?);
            self.skip(")")?;
            let nodes = first..first.checked_add(nodes)?;
            Some(nodes.flat_map(|node| repeat_n(node, ranks as usize)).take(self.size).collect())
        } else if self.skip("[").is_some() {
            let (nodes, times) = (self.items()?, self.count_after("]x")?);
            Some(repeat_n(&nodes, times as usize).flatten().copied().take(self.size).collect())
        } else {
            Some(vec![self.number_after("")?])
        }
    }

    fn count_after(&mut self, mark: &str) -> Option<u32> {
        self.number_after(mark).filter(|&count| count > 0)
    }

    fn number_after(&mut self, mark: &str) -> Option<u32> {
        let text = self.rest.strip_prefix(mark)?;
        let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
        digits.parse().ok().inspect(|_| self.rest = rest)
    }

    fn skip(&mut self, mark: &str) -> Option<()> {
        self.rest = self.rest.strip_prefix(mark)?;
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::{describe, parse};

    #[test]
    fn a_garbled_mapping_places_every_rank_or_is_refused() {
        for text in weft_fabric::fuzz::garbled(
            &["(vector,(0,2,2),(2,1,1))", "(vector,[0,[1,(2,3,4)]x2]x5,7)"],
            50_000,
        ) {
            assert!(parse(&text, 100).is_none_or(|nodes| nodes.len() == 100), "{text}");
        }
    }

    #[test]
    fn a_description_is_short_and_reads_back() {
        let text = describe(&[0, 0, 1, 1, 2, 0]);
        assert_eq!(text, "(vector,(0,2,2),(2,1,1),(0,1,1))");
        assert_eq!(parse(&text, 6).unwrap(), [0, 0, 1, 1, 2, 0]);
    }

    #[test]
    fn blocks_repeat_until_every_rank_is_placed() {
        assert_eq!(parse("(vector,(0,2,2))", 6).unwrap(), [0, 0, 1, 1, 0, 0]);
        assert_eq!(parse("(vector,(0,1,3),(1,2,1))", 5).unwrap(), [0, 0, 0, 1, 2]);
    }

    #[test]
    fn mpich_4_shorthand_is_understood() {
        assert_eq!(parse("(vector,0)", 1).unwrap(), [0]);
        assert_eq!(parse("(vector,(0,1,2),1)", 3).unwrap(), [0, 0, 1]);
        assert_eq!(parse("(vector,[0,(1,1,2)]x2,2)", 7).unwrap(), [0, 1, 1, 0, 1, 1, 2]);
    }

    #[test]
    fn malformed_mappings_are_rejected() {
        for text in [
            "",
            "(vector)",
            "(vector,[0]x0)",
            "(vector,(0,0,1))",
            "(vector,(0,1))",
            "(vector,(4294967295,2,1))",
        ] {
            assert_eq!(parse(text, 2), None, "{text}");
        }
    }
}
