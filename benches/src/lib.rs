//! Weft's microbenchmarks.
