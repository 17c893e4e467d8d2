//! What a retry wrapper adds to a call: its time less the bare call's.

mod features;
mod harness;
mod http_clients;
mod rivals;
mod waiters;

use std::hint::black_box;
use std::io;
use std::time::Duration;

use harness::Harness;
use relance::RateLimit;

#[inline(never)]
fn work() -> io::Result<u64> {
    black_box(Ok(7))
}

async fn async_work() -> io::Result<u64> {
    work()
}

/// More calls than a second can hold.
const AMPLE: u32 = 1_000_000_000;

fn never_reached() -> RateLimit {
    RateLimit::builder().limit(AMPLE, Duration::from_secs(1)).burst(AMPLE).build().unwrap()
}

fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let _inside = runtime.enter();
    let mut harness = Harness::new();
    let tables = [rivals::table, features::table, waiters::table, http_clients::table]
        .map(|it| it(&mut harness));
    println!("\n{}", tables.join("\n"));
}
