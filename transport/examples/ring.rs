//! Each rank sends to the next. Run it with `weft run -n 4 target/debug/examples/ring`.

fn main() -> weft_transport::Result<()> {
    let job = weft_transport::Job::join()?;
    let world = job.world();
    let (me, size) = (world.rank().0, world.size());
    let sending = world.isend(vec![me; 3], (me + 1) % size, 0);
    let (received, status) = world.recv_vec::<u32>((me + size - 1) % size, 0)?;
    println!("rank {me} got {received:?} from rank {}", status.source);
    sending.wait()?;
    job.finish()
}
