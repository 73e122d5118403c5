//! tcsp checks designs against Timed CSP specifications, and tests real programs with them.
//!
//! Each module uses only those listed before it in `docs/architecture.md`.

pub mod adapter;
pub mod budget;
pub mod check;
pub mod cli;
pub mod convert;
pub mod eval;
pub mod generate;
pub mod halt;
pub mod machine;
pub mod mutate;
pub mod online;
pub mod report;
pub mod syntax;
pub mod time;
pub mod trace;
pub mod track;
pub mod typing;
pub mod verdict;

const STACK_BYTES: usize = 1 << 30;

/// Runs `work` on a stack deep enough for recursive models. Untouched pages cost nothing.
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread
            .expect("a thread can be started")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
