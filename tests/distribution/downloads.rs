//! Installing from URLs, and from a registry that misbehaves. The servers are this test's own.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Path, Request};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::get;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use witcell::Package;

use crate::support::{Lab, Ran, assert_says, base64, run, wat};

fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

fn endless() -> Body {
    Body::from_stream(futures_util::stream::repeat(Ok::<_, Infallible>(Bytes::from_static(&[b' '; 1 << 20]))))
}

async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async { axum::serve(listener, router).await });
    address
}

fn install(lab: &Lab, place: &str, rest: &[&str]) -> Ran {
    let mut command = lab.witcell();
    run(command
        .args(["install", "--yes", place])
        .args(rest)
        .env("DOCKER_CONFIG", lab.path(""))
        .env("SSL_CERT_FILE", lab.path("roots.pem")))
}

fn with_roots(lab: &Lab) -> rcgen::CertifiedKey<rcgen::KeyPair> {
    let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    lab.write(
        "roots.pem",
        format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", base64(made.cert.der())),
    );
    made
}

#[tokio::test(flavor = "multi_thread")]
async fn a_download_over_https_is_bounded_and_checked_before_anything_is_stored() {
    let lab = Lab::new();
    let package = Package::read(lab.plugin(&wat("counter"), "")).unwrap();
    let (archive, made) = (package.to_archive(None), with_roots(&lab));
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    #[allow(deprecated, reason = "it takes the one provider that is compiled in")]
    let config = rustls::ServerConfig::builder().with_no_client_auth();
    let tls = tokio_rustls::TlsAcceptor::from(Arc::new(
        config.with_single_cert(vec![made.cert.der().clone()], key.into()).unwrap(),
    ));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, whole) = (listener.local_addr().unwrap().port(), archive.clone());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let Ok(stream) = tls.accept(stream).await else { continue };
            let (mut stream, mut head) = (BufReader::new(stream), String::new());
            while stream.read_line(&mut head).await.unwrap() > 2 {}
            let (status, size, body) = match head.split([' ', '?']).nth(1).unwrap() {
                "/moved" => ("302 -\r\nlocation: /a.witcell".into(), 0, &[][..]),
                "/downgrade" => (format!("302 -\r\nlocation: http://localhost:{port}/a.witcell"), 0, &[][..]),
                "/huge" => ("200 -".into(), 1 << 30, &[][..]),
                "/short" => ("200 -".into(), whole.len(), &whole[..9]),
                "/a.witcell" => ("200 -".into(), whole.len(), &whole[..]),
                _ => ("404 -".into(), 0, &[][..]),
            };
            let head = format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {size}\r\n\r\n");
            let _ = (stream.write_all(&[head.as_bytes(), body].concat()).await, stream.shutdown().await);
        }
    });
    let url = |path: &str| format!("https://localhost:{port}/{path}");
    let plain = serve(Router::new().route("/endless", get(async || endless()))).await;
    for (place, words) in [
        (url("a.witcell"), &*format!("has the digest {}, and not {}", digest(&archive), digest("x"))),
        (url("nothing?signature=hidden"), "/nothing: the server answered 404"),
        (url("huge"), "it has 1073741824 bytes, and the limit is"),
        (url("short"), "cannot download"),
        (url("downgrade"), "redirect"),
        (format!("https://127.0.0.1:{port}/a.witcell"), "certificate"),
        (format!("http://{plain}/endless"), "more than the limit"),
    ] {
        install(&lab, &place, &["--digest", &digest("x")]).fails_saying(words);
    }
    install(&lab, &format!("http://{plain}/endless"), &["--plain-http=false"]).fails_saying("use https");
    assert_eq!(lab.host().await.installations().await.unwrap(), []);
    let installed = install(&lab, &url("moved"), &["--digest", &digest(&archive)[7..].to_uppercase()]);
    assert_says(installed.ok(), "test.plugin 1.0.0");
    assert_says(&installed.stderr, "Downloading moved (");
    install(&lab, &url("a.witcell"), &["--upgrade", "--digest", &package.digest()]).ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_registry_gets_its_token_and_is_held_to_its_digests() {
    let (lab, component) = (Lab::new(), wat::parse_file(wat("counter")).unwrap());
    let manifest = |layer_type: &str, digest: String, size: usize| {
        let config = json!({ "mediaType": "application/vnd.wasm.config.v0+json", "digest": digest, "size": 2 });
        json!({ "schemaVersion": 2, "config": config, "layers": [{ "mediaType": layer_type, "digest": digest, "size": size }] }).to_string()
    };
    let good = manifest("application/wasm", digest(&component), component.len());
    let (own, blob) = (good.clone(), component.clone());
    let manifests = async move |Path(tag): Path<String>| -> Body {
        let entry = json!({ "mediaType": "", "digest": digest(&own), "size": 1, "platform": { "architecture": "wasm", "os": "wasip2" } });
        match &*tag {
            "endless" => endless(),
            "swapped" => manifest("application/wasm", digest("x"), blob.len()).into(),
            "understated" => manifest("application/wasm", digest(&blob), 9).into(),
            "huge" => manifest("application/wasm", digest(&blob), 1 << 30).into(),
            "escape" => manifest("application/wasm", "../../x".into(), 9).into(),
            "image" => manifest("application/vnd.oci.image.layer.v1.tar+gzip", digest(&blob), 9).into(),
            "v1.2.3" => json!({ "schemaVersion": 2, "manifests": [entry] }).to_string().into(),
            _ => own.into(),
        }
    };
    let require_token = axum::middleware::from_fn(async |request: Request, next: axum::middleware::Next| {
        let challenge =
            format!(r#"Bearer realm="http://{}/token",service="test""#, request.headers()["host"].to_str().unwrap());
        match request.headers().get("authorization").is_some_and(|given| given == "Bearer granted") {
            true => next.run(request).await,
            false => (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response(),
        }
    });
    let token = async |headers: HeaderMap| match headers.get("authorization") {
        Some(given) if *given == format!("Basic {}", base64("author:secret")) => Ok(r#"{"token": "granted"}"#),
        _ => Err(StatusCode::UNAUTHORIZED),
    };
    let routes = Router::new().route("/v2/", get("{}")).route("/v2/a/b/manifests/{tag}", get(manifests));
    let address =
        serve(routes.route("/v2/a/b/blobs/{digest}", get(component)).layer(require_token).route("/token", get(token)))
            .await;
    let place = |rest: &str| format!("oci://{address}/a/b{rest}");
    with_roots(&lab);

    install(&lab, &place(""), &[])
        .fails_saying(&format!("wants credentials, or has no such repository; sign in with `docker login {address}`"));
    lab.write("config.json", "{");
    install(&lab, &place(""), &[]).fails_saying("cannot use the credentials");
    lab.write(
        "config.json",
        format!("\u{feff}{}", json!({ "auths": { &address: { "auth": base64("author:secret") } } })),
    );
    for (rest, words) in [
        (":endless", "more than the limit of 4194304 bytes"),
        (":swapped", "other bytes than its manifest names"),
        (":understated", "the limit is 9"),
        (":huge", "it has 1073741824 bytes"),
        (":escape", "a digest is"),
        (":image", "it may be a container image"),
        (&*format!("@{}", digest("x")), "another manifest"),
        ("/UPPER", "a reference is"),
    ] {
        install(&lab, &place(rest), &[]).fails_saying(words);
    }
    assert_eq!(lab.host().await.installations().await.unwrap(), []);
    assert_says(install(&lab, &place(":v1.2.3"), &["--digest", &digest(good)]).ok(), "b 1.2.3");
}
