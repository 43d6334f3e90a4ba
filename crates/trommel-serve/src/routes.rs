//! The requests of the page.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Query, State, WebSocketUpgrade};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::notice::Notice;
use crate::uploads::{LARGEST, Upload};
use crate::{Bench, inspect, jobs, page, zoom};

type Shared = State<Arc<Bench>>;

/// Works on a thread of its own. Bad input is an answer like any other, with an `error`.
async fn answer(work: impl FnOnce() -> Result<Value, Notice> + Send + 'static) -> Json<Value> {
    let outcome = tokio::task::spawn_blocking(work).await.unwrap_or_else(|panic| Err(Notice::new(panic)));
    Json(outcome.unwrap_or_else(|error| json!({"error": error})))
}

fn question<T: DeserializeOwned + Send + 'static>(
    work: fn(&Bench, T) -> Result<Value, Notice>,
) -> MethodRouter<Arc<Bench>> {
    post(move |State(bench): Shared, Json(asked): Json<T>| answer(move || work(&bench, asked)))
}

async fn upload(State(bench): Shared, Query(upload): Query<Upload>, bytes: Bytes) -> Json<Value> {
    answer(move || bench.uploads().take_in(upload, bytes.into())).await
}

pub fn router(bench: Bench) -> Router {
    let job = async |State(bench): Shared, upgrade: WebSocketUpgrade| {
        upgrade.max_message_size(LARGEST).max_frame_size(LARGEST).on_upgrade(|socket| jobs::serve(bench, socket))
    };
    page::router()
        .route("/menu", get(|State(bench): Shared| answer(move || inspect::menu(&bench))))
        .route("/check", question(inspect::check))
        .route("/explain", question(inspect::explain))
        .route("/zoom", question(zoom::zoom))
        .route("/upload", post(upload))
        .route("/job", get(job))
        .layer(DefaultBodyLimit::max(LARGEST))
        .with_state(Arc::new(bench))
}
