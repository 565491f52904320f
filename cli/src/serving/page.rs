//! The operator's page. Its source is in `cli/console`. It holds no data, and asks the API with a token that it is given.

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::get;

const POLICY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const FILES: [(&str, &str, &str); 5] = [
    ("/operator", "text/html; charset=utf-8", include_str!("../../console/operator.html")),
    ("/operator/operator.js", "text/javascript", include_str!("../../console/dist/operator.js")),
    ("/operator/operator.css", "text/css", include_str!("../../console/operator.css")),
    ("/operator/base.css", "text/css", include_str!("../../console/base.css")),
    ("/operator/icon.svg", "image/svg+xml", include_str!("../../console/icon.svg")),
];

pub fn routes() -> Router {
    FILES.into_iter().fold(Router::new(), |router, (path, media_type, text)| {
        router.route(path, get(async move || ([(CONTENT_TYPE, media_type), (CONTENT_SECURITY_POLICY, POLICY)], text)))
    })
}
