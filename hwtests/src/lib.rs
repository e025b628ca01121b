//! Tests of Weft that need a machine set up.
