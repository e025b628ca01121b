//! `PMI_process_mapping`, the launcher's account of which ranks share a node.

use std::iter::repeat_n;

pub(crate) const KEY: &str = "PMI_process_mapping";

/// The mapping of a job whose ranks are all on one node.
pub(crate) fn one_node(size: u32) -> String {
    format!("(vector,(0,1,{size}))")
}

/// The node of each of `size` ranks.
///
/// The text is `(vector,(first node,nodes,ranks on each),...)`, and repeats until every rank is placed.
pub(crate) fn parse(text: &str, size: u32) -> Option<Vec<u32>> {
    let blocks = text.strip_prefix("(vector,(")?.strip_suffix("))")?;
    let blocks: Vec<_> = blocks.split("),(").map(parse_block).collect::<Option<_>>()?;
    Some(blocks.into_iter().flatten().cycle().take(size as usize).collect())
}

fn parse_block(text: &str) -> Option<impl Iterator<Item = u32> + Clone> {
    let numbers: Vec<u32> = text.split(',').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let [first, nodes @ (1..), ranks @ (1..)] = numbers[..] else { return None };
    Some((first..first.checked_add(nodes)?).flat_map(move |node| repeat_n(node, ranks as usize)))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn blocks_repeat_until_every_rank_is_placed() {
        assert_eq!(parse("(vector,(0,2,2))", 6).unwrap(), [0, 0, 1, 1, 0, 0]);
        assert_eq!(parse("(vector,(0,1,3),(1,2,1))", 5).unwrap(), [0, 0, 0, 1, 2]);
    }

    #[test]
    fn malformed_mappings_are_rejected() {
        for text in ["", "(vector)", "(vector,(0,0,1))", "(vector,(0,1))", "(vector,(4294967295,2,1))"] {
            assert_eq!(parse(text, 2), None, "{text}");
        }
    }
}
