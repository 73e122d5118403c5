/// Counts what is in use, so that a search can stop before the system stops it.
#[global_allocator]
static ALLOCATOR: cap::Cap<mimalloc::MiMalloc> = cap::Cap::new(mimalloc::MiMalloc, usize::MAX);

fn main() {
    tcsp::cli::main(|| ALLOCATOR.allocated())
}
