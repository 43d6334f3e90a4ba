//! What JavaScript is thrown: the JSON of a `ModelError` or a `RunError`.

use serde_json::json;
use trommel::{Diagnostic, Error};
use wasm_bindgen::JsValue;

pub struct Failure(serde_json::Value);

impl Failure {
    pub fn bad_input(cause: impl std::fmt::Display) -> Failure {
        Failure(json!({"message": format!("error: {cause}"), "isBadInput": true}))
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Failure {
        let (line, column) = error.place().unzip();
        let (message, file) = (error.to_string(), error.used_file());
        Failure(json!({"message": message, "isBadInput": true, "line": line, "column": column, "file": file}))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure(json!({"message": error.rendered(), "isBadInput": error.is_bad_input()}))
    }
}

impl From<serde_json::Error> for Failure {
    fn from(cause: serde_json::Error) -> Failure {
        Failure::bad_input(cause)
    }
}

impl From<Failure> for JsValue {
    fn from(Failure(json): Failure) -> JsValue {
        json.to_string().into()
    }
}
