//! The page's files, which are part of the binary.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($($kind:literal: $($name:literal)+;)+) => {
        [$($((concat!("/", $name), $kind, include_str!(concat!("../page/", $name)))),+),+]
    };
}

pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let files = files! {
        "text/html; charset=utf-8": "index.html";
        "text/css": "style.css";
        "image/svg+xml": "icon.svg";
        "text/javascript": "main.js" "choices.js" "codemirror.js" "command.js" "controls.js" "dom.js" "drops.js"
            "editor.js" "explanation.js" "fields.js" "graph.js" "images.js" "iterate.js" "members.js" "numbers.js"
            "options.js" "picture.js" "results.js" "scatter.js" "search.js" "server.js" "share.js" "status.js"
            "storage.js" "table.js" "transport.js" "zoom.js" "work.js";
    };
    let mut router = Router::new();
    for (path, kind, text) in files {
        router = router.route(path.trim_end_matches("index.html"), get(([(CONTENT_TYPE, kind)], text)));
    }
    router
}
