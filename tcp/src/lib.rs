//! Weft's TCP fabric.
