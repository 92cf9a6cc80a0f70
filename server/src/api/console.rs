//! Serves the console's files from the binary.

use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

use crate::refusal::Refusal;
use crate::tokens;

#[derive(rust_embed::Embed)]
#[folder = "console/dist"]
struct Files;

const PAGE_POLICY: &str = "default-src 'self'; style-src 'self' 'nonce-__NONCE__'; img-src 'self' data:; object-src \
                           'none'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'";
/// A mail's HTML may style itself, but reaches neither the console nor the network.
const MAIL_POLICY: &str = "sandbox allow-scripts; default-src 'none'; style-src 'unsafe-inline'; img-src data:; \
                           script-src 'nonce-__NONCE__'; frame-ancestors 'self'; base-uri 'none'; form-action 'none'";

/// Any other path is a page of the console.
pub async fn serve(method: Method, uri: Uri) -> Response {
    let path = uri.path().trim_start_matches('/');
    let is_reserved = ["api/", "hooks/", "assets/"].iter().any(|start| path.starts_with(start));
    let file = Files::get(path).or_else(|| Files::get("index.html").filter(|_| !is_reserved));
    let Some(file) = file.filter(|_| method.is_safe()) else {
        return Refusal::new(StatusCode::NOT_FOUND, "there is no such path; /api/openapi.json lists them all")
            .into_response();
    };
    let (media_type, cache) =
        (file.metadata.mimetype().to_owned(), if is_reserved { "max-age=31536000, immutable" } else { "no-cache" });
    let safety = [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, cache),
    ];
    if media_type != "text/html" {
        return (safety, [(header::CONTENT_TYPE, media_type)], file.data).into_response();
    }
    let (nonce, policy) = (tokens::new_secret(), if path == "mail-frame.html" { MAIL_POLICY } else { PAGE_POLICY });
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8".into()),
        (header::CONTENT_SECURITY_POLICY, policy.replace("__NONCE__", &nonce)),
    ];
    (safety, headers, String::from_utf8_lossy(&file.data).replace("__NONCE__", &nonce)).into_response()
}
