//! The `rust` blocks of the README and the manual, which `build.rs` collects.

// A snippet may end by naming a value that the reader would go on to use.
#![allow(unused_variables)]

use std::process::Termination;

use relance_examples::{server, stand_in};

type Fallible = Result<(), Box<dyn std::error::Error>>;

fn flaky(path: &str) -> &'static str {
    // Each test has a thread, and so a script, of its own.
    thread_local!(static BASE: String = stand_in("cycle,503,200"));
    BASE.with(|base| format!("{base}{path}")).leak()
}

include!(concat!(env!("OUT_DIR"), "/snippets.rs"));
