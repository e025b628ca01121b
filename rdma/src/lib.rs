//! Weft's verbs and libfabric fabrics.
