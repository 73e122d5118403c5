use std::alloc::System;

/// Counts what is in use, so that a search can stop before the system stops it.
#[global_allocator]
static ALLOCATOR: cap::Cap<System> = cap::Cap::new(System, usize::MAX);

fn main() {
    // The system's allocator adds headers and gaps, and a growing table briefly stands twice.
    tcsp::program(|| ALLOCATOR.allocated() / 2 * 3)
}
