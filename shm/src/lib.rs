//! Weft's shared-memory fabric.
