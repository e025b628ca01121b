//! The contract that every Weft fabric implements, and its conformance suite.
