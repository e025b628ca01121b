//! Weft's matching, rendezvous and collective logic, as state machines.
