//! Keeps other sites, and the machine's other users, out.

use std::io;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};

/// A browser sets `style` attributes itself when coloured text is typed over.
const POLICY: &str = "default-src 'none'; script-src 'self'; img-src 'self' data:; connect-src 'self'; base-uri 'none'; \
                      form-action 'none'; frame-ancestors 'none'; style-src-attr 'unsafe-inline'; style-src 'self'";
const HEADERS: [(&str, &str); 4] = [
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

#[derive(Clone)]
pub struct Guard {
    port: u16,
    token: String,
}

impl Guard {
    pub fn new(port: u16) -> io::Result<Guard> {
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|cause| io::Error::other(cause.to_string()))?;
        Ok(Guard { port, token: format!("{:032x}", u128::from_ne_bytes(secret)) })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Puts the routes under the token, which is then in no cookie that another port could be sent.
    pub fn protect(self, routes: Router) -> Router {
        let bare = format!("/{}", self.token);
        let page = format!("{bare}/");
        let router = Router::new().nest(&page, routes).route(&bare, axum::routing::get(Redirect::to(&page)));
        router.layer(from_fn_with_state(self, admit))
    }

    fn objection(&self, request: &Request) -> Option<&'static str> {
        let header = |name| request.headers().get(name).map(HeaderValue::as_bytes);
        // A browser leaves the default port out. The host is checked against DNS rebinding.
        let port = if self.port == 80 { String::new() } else { format!(":{}", self.port) };
        let mut hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}{port}")).into_iter();
        let Some(host) = hosts.find(|host| header(header::HOST) == Some(host.as_bytes())) else {
            return Some("The workbench answers only to the host and the port that `trommel serve` printed.");
        };
        if header(header::ORIGIN).is_some_and(|origin| origin != format!("http://{host}").as_bytes()) {
            return Some("The workbench answers only to its own page.");
        }
        let given = request.uri().path().split('/').nth(1).unwrap_or_default();
        // The comparison takes as long wherever the first difference lies, so its time does not give the token away.
        let difference = given.bytes().zip(self.token.bytes()).fold(0, |all, (given, own)| all | (given ^ own));
        (given.len() != self.token.len() || difference != 0)
            .then_some("The token is missing or old. Open the whole address that `trommel serve` printed.")
    }
}

async fn admit(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let (response, policy) = match guard.objection(&request) {
        Some(objection) => ((StatusCode::FORBIDDEN, objection).into_response(), POLICY.to_owned()),
        // The editor makes its own style sheet, and shows the token to be let do so.
        None => (next.run(request).await, format!("{POLICY} 'nonce-{}'", guard.token)),
    };
    (HEADERS, [("content-security-policy", policy)], response).into_response()
}
