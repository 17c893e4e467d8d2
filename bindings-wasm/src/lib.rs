//! The WebAssembly module of the npm package.
//!
//! Only numbers cross the boundary, with durations in milliseconds. Text goes through [`host`], and
//! state through [`slots`], so the module never allocates and nothing has to be freed.

#![cfg(target_arch = "wasm32")]
#![no_std]

mod bare;
mod call;
mod download;
mod errors;
mod guards;
mod host;
mod http;
mod settings;
mod slots;
