//! The requests of the page.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, Query, State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use trommel_workbench::{Answerer, LARGEST, QUESTIONS, failure};

use crate::{Shared, page, socket};

type Given = State<Arc<Shared>>;
type Answer = Result<Json<Value>, (StatusCode, String)>;

/// Works on a thread of its own.
async fn answer(work: impl FnOnce() -> serde_json::Result<Value> + Send + 'static) -> Answer {
    let outcome = tokio::task::spawn_blocking(work).await.unwrap_or_else(|panic| Ok(failure(panic)));
    outcome.map(Json).map_err(|cause| (StatusCode::UNPROCESSABLE_ENTITY, cause.to_string()))
}

fn question(answerer: Answerer) -> MethodRouter<Arc<Shared>> {
    post(move |State(shared): Given, Json(asked): Json<Box<RawValue>>| {
        answer(move || answerer(&shared.bench, asked.get().as_bytes()))
    })
}

#[derive(Deserialize)]
struct Upload {
    name: String,
}

async fn upload(State(shared): Given, Query(Upload { name }): Query<Upload>, bytes: Bytes) -> Answer {
    answer(move || Ok(shared.bench.upload(name, bytes.into(), 0))).await
}

pub fn router(shared: Shared) -> Router {
    let job = async |State(shared): Given, upgrade: WebSocketUpgrade| {
        upgrade.max_message_size(LARGEST).max_frame_size(LARGEST).on_upgrade(|line| socket::serve(shared, line))
    };
    QUESTIONS
        .into_iter()
        .fold(page::router(), |router, (name, answerer)| router.route(&format!("/{name}"), question(answerer)))
        .route("/menu", get(|State(shared): Given| answer(move || Ok(shared.bench.menu()))))
        .route("/upload", post(upload))
        .route("/upload/{id}", get(async |State(shared): Given, Path(id): Path<u64>| shared.bench.uploaded(id)))
        .route("/job", get(job))
        .layer(DefaultBodyLimit::max(LARGEST))
        .with_state(Arc::new(shared))
}
