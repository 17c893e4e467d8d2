//! What a retry wrapper adds to a call: its time less the bare call's.

mod features;
mod harness;
mod http_clients;
mod rivals;

use std::hint::black_box;
use std::io;

use harness::Harness;

#[inline(never)]
fn work() -> io::Result<u64> {
    black_box(Ok(7))
}

async fn async_work() -> io::Result<u64> {
    work()
}

fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let _inside = runtime.enter();
    let mut harness = Harness::new();
    let tables = [rivals::table, features::table, http_clients::table].map(|it| it(&mut harness));
    println!("\n{}", tables.join("\n"));
}
