//! Tagged messages and collectives between processes, over the fastest fabric.
