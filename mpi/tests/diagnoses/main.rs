//! A job that goes wrong explains itself, and one that is only slow is not accused.

#[allow(dead_code, reason = "only its building is used")]
#[path = "../cases/mod.rs"]
mod cases;
mod checks;
mod hangs;
mod jobs;
mod traces;
