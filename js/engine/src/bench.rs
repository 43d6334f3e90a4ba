//! The workbench of the static site, with a worker in place of the server.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use js_sys::{Function, Uint8Array};
use trommel::Backend;
use trommel_workbench::{Bench, Line, Message, QUESTIONS, Setup, failure};
use wasm_bindgen::JsValue;
use wasm_bindgen::prelude::wasm_bindgen;

use crate::turns::Turns;

/// Its answers are the server's JSON.
#[wasm_bindgen]
pub struct Workbench(Rc<Bench>);

struct Port {
    order: Cell<Option<Vec<u8>>>,
    tell: Function,
    stop: Arc<AtomicBool>,
    turns: Turns,
}

impl Line for Port {
    fn send(&self, message: Message) -> bool {
        let data = match message {
            Message::Text(text) => JsValue::from(text),
            Message::Bytes(bytes) => Uint8Array::from(&bytes[..]).buffer().into(),
        };
        self.tell.call1(&JsValue::NULL, &data).is_ok()
    }

    /// Only shader graphs hear more than their order.
    fn receive(&self) -> Option<Vec<u8>> {
        self.order.take()
    }

    fn stop_flag(&self) -> &Arc<AtomicBool> {
        &self.stop
    }

    fn pause(&self) -> Pin<Box<dyn Future<Output = ()> + '_>> {
        Box::pin(self.turns.pause())
    }
}

/// What stops a job.
#[wasm_bindgen]
#[derive(Default)]
pub struct Brake(Arc<AtomicBool>);

#[wasm_bindgen]
impl Brake {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Brake {
        Brake::default()
    }

    pub fn pull(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[wasm_bindgen]
impl Workbench {
    pub fn open() -> Workbench {
        Workbench(Rc::new(Bench::new(Setup { examples: trommel_examples::FILES, ..Setup::default() })))
    }

    pub fn menu(&self) -> String {
        self.0.menu().to_string()
    }

    pub fn ask(&self, name: &str, question: &str) -> String {
        let answerer = QUESTIONS.iter().find(|(own, _)| *own == name).expect("the page asks only these").1;
        answerer(&self.0, question.as_bytes()).unwrap_or_else(failure).to_string()
    }

    pub fn upload(&self, name: String, bytes: Vec<u8>, after: f64) -> String {
        self.0.upload(name, bytes, after as u64).to_string()
    }

    pub fn uploaded(&self, id: f64) -> Vec<u8> {
        self.0.uploaded(id as u64)
    }

    /// Runs a job, and tells a function each text or buffer for the page.
    pub async fn run(&self, order: String, tell: Function, brake: &Brake) {
        let turns = Turns::new(&Backend::Auto).await;
        self.0.run(&Port { order: Some(order.into()).into(), tell, stop: brake.0.clone(), turns }).await;
    }
}
