//! The `prever` command.

/// Its huge pages spare a large run most of its page faults and misses in the TLB.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    prever::cli::main()
}
