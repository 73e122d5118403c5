use std::alloc::System;

/// Counts what is in use, so that a search can stop before the system stops it.
#[global_allocator]
static ALLOCATOR: cap::Cap<System> = cap::Cap::new(System, usize::MAX);

fn main() {
    tcsp::program(|| ALLOCATOR.allocated())
}
