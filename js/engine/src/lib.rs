//! The WebAssembly half of the npm package. It runs in a worker, and speaks JSON to `js/src/worker`.
#![cfg(target_family = "wasm")]

mod bench;
mod failure;
mod feed;
mod model;
mod order;
mod rows;
mod run;
mod turns;

use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen(raw_module = "../src/worker/host.js")]
extern "C" {
    #[wasm_bindgen(js_name = nextTurn)]
    async fn next_turn();

    async fn sleep(milliseconds: u32);

    #[wasm_bindgen(js_name = notePanic)]
    fn note_panic(message: &str);
}

/// A panic is a trap, which by itself names no cause.
#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| note_panic(&panic.to_string())));
}
