//! `weft bench simulate`.

use anyhow::Result;
use clap::{Args, value_parser};
use weft_benches::simulation::{Model, Simulation};

use super::output::Output;
use super::sweep::{self, Sweep};

#[derive(Args)]
pub struct Options {
    /// Numbers of nodes, such as 3,100. A range doubles
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = Sweep::of_counts, default_value = "2..16384")]
    nodes: Vec<Sweep>,
    /// Radices of the barrier among the nodes' leaders
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = value_parser!(u32).range(2..=64), default_value = "2,4,8,16")]
    radices: Vec<u32>,
    /// The bytes in an allreduce
    #[arg(long, value_name = "BYTES", value_parser = sweep::size, default_value = "8")]
    size: usize,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    model: Model,
}

pub fn execute(Options { nodes, radices, size, output, model }: Options) -> Result<()> {
    output.prepare()?;
    let simulation = Simulation::run(model, sweep::counts(nodes), &radices, size);
    output.print(&simulation)?;
    output.save(simulation.plots())
}
