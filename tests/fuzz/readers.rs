//! Feeds the reader that `PREVER_READER` names. One binary serves them all, since each would link the whole library.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{Corpus, fuzz_target};
use prever::fuzzing::Bench;

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("PREVER_READER").expect("PREVER_READER is set"));

thread_local! {
    static BENCH: Bench = Bench::default();
}

fuzz_target!(|bytes: &[u8]| -> Corpus {
    BENCH.with(|bench| bench.feed(&READER, bytes)).map_or(Corpus::Reject, |_| Corpus::Keep)
});
