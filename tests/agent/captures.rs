//! Pictures from providers.

use serde_json::{Value, json};
use tokio::join;
use witcell::ErrorCode;

use super::{Stage, picture, png, with};
use crate::support::client::{Door, through_every_door};
use crate::support::{assert_says, failed};

through_every_door!(only_a_true_png_is_stored, a_capture_needs_its_grants_and_room);

async fn only_a_true_png_is_stored(door: Door) {
    let stage = Stage::new().await;
    let (client, good) = (stage.owner(door).await, png(8, 5));
    let mut damaged = good.clone();
    damaged[45] ^= 1;
    for (capture, problem) in [
        (with(picture(&good, 8, 5), "provider_id", "other"), "not among the `capture_providers`"),
        (picture(b"GIF89a, and more of it", 8, 5), "not a valid PNG"),
        (picture(&good[..33], 8, 5), "not a valid PNG"),
        (picture(&good[..good.len() - 12], 8, 5), "not a valid PNG"),
        (picture(damaged, 8, 5), "not a valid PNG"),
        (picture([&good[..], b"<html>"].concat(), 8, 5), "bytes after its end"),
        (picture(&good, 5, 8), "has 8 by 5 pixels, not 5 by 8"),
        (picture(png(2, 9), 2, 9), "`max_long_edge` of 8"),
        (with(picture(&good, 8, 5), "capture_id", "unasked"), "waits for no capture"),
    ] {
        let error = client.fails("ui.capture_complete", capture, ErrorCode::CaptureFailed).await;
        assert_says(error["message"].as_str().unwrap(), problem);
    }
    assert_eq!(client.blob_bytes().await, 0);
    let capture = client.ok("ui.capture_complete", picture(&good, 8, 5)).await;
    let blob = &client.ok("storage.blob_list", Value::Null).await[0];
    assert_eq!(
        (&blob["ref"], &blob["size"], &blob["media_type"]),
        (&capture["ref"], &json!(good.len()), &json!("image/png"))
    );
}

async fn a_capture_needs_its_grants_and_room(door: Door) {
    for grant in ["agent.capture", "storage.blob"] {
        let stage = Stage::granting(&[grant]).await;
        let client = stage.owner(door).await;
        client.refused("ui.capture_complete", picture(png(1, 1), 1, 1), ErrorCode::PermissionDenied).await;
        failed(client.session.capture("canvas").await, ErrorCode::PermissionDenied);
    }
    let stage = Stage::with_quotas(|quotas| quotas.blob_total = 10).await;
    let error =
        stage.owner(door).await.fails("ui.capture_complete", picture(png(1, 1), 1, 1), ErrorCode::CaptureFailed).await;
    assert_eq!(error["details"], json!({ "cause": ErrorCode::BlobTotalQuotaExceeded }));
}

#[tokio::test]
async fn a_page_is_asked_for_the_capture_of_a_trigger() {
    for door in [Door::Json, Door::Cbor] {
        let stage = Stage::new().await;
        let client = stage.bound(door).await;
        let provide = async |capture: Value| {
            let request = client.event("host.capture_requested").await;
            assert_eq!((&request["provider_id"], &request["max_long_edge"]), (&json!("canvas"), &json!(8)));
            client.ask("ui.capture_complete", with(capture, "capture_id", request["capture_id"].clone())).await
        };
        let trigger = |message, provider| json!({ "message": message, "capture_provider_id": provider });
        let good = || picture(png(3, 2), 3, 2);

        client.refused("agent.trigger", trigger("look", "other"), ErrorCode::CaptureFailed).await;
        for bad in [json!({ "provider_id": "canvas", "error": "not registered" }), picture(png(3, 2), 2, 3)] {
            join!(client.refused("agent.trigger", trigger("look", "canvas"), ErrorCode::CaptureFailed), provide(bad));
        }
        join!(
            client.refused("agent.trigger", trigger("unwelcome", "canvas"), ErrorCode::RequestFailed),
            provide(good())
        );
        assert_eq!((client.blob_bytes().await, stage.agent.heard.lock().unwrap().len()), (json!(0), 0));

        let (_, stored) = join!(client.ok("agent.trigger", trigger("look", "canvas")), provide(good()));
        let capture = stage.agent.heard.lock().unwrap().remove(0).capture.unwrap();
        assert_eq!((capture.png(), capture.width, capture.height), (&png(3, 2)[..], 3, 2));
        assert_eq!(json!(capture), stored["result"]);
    }
}

#[tokio::test]
async fn a_provider_that_gives_nothing_fails_the_capture() {
    let stage = Stage::new().await;
    let worker = stage.bound(Door::Imports).await;
    assert_says(failed(worker.session.capture("canvas").await, ErrorCode::CaptureFailed).message(), "gave no picture");
    let own = json!({ "message": "look", "capture_provider_id": "canvas" });
    worker.refused("agent.trigger", own, ErrorCode::CaptureFailed).await;

    let page = stage.bound(Door::Json).await;
    tokio::time::pause();
    let began = tokio::time::Instant::now();
    failed(page.session.capture("canvas").await, ErrorCode::CaptureFailed);
    assert_eq!(began.elapsed().as_secs(), 8);
    let late =
        with(picture(png(1, 1), 1, 1), "capture_id", page.event("host.capture_requested").await["capture_id"].clone());
    page.refused("ui.capture_complete", late, ErrorCode::CaptureFailed).await;
}
