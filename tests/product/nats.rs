//! Events go out through JetStream.

use futures::StreamExt;
use serde_json::Value;

use crate::harness::*;

fn address() -> String {
    std::env::var("EDDY_TEST_NATS").expect("EDDY_TEST_NATS names a nats-server with JetStream; tests/run starts one")
}

/// Every message of a space's stream, with its subject.
async fn published(space: &str) -> Vec<(String, Value)> {
    let jetstream = async_nats::jetstream::new(async_nats::connect(address()).await.unwrap());
    let stream = jetstream.get_stream(format!("EDDY_{space}")).await.unwrap();
    let consumer = stream.create_consumer(async_nats::jetstream::consumer::pull::Config::default()).await.unwrap();
    let messages =
        consumer.messages().await.unwrap().take(stream.cached_info().state.messages as usize).map(Result::unwrap);
    messages
        .map(|message| (message.subject.to_string(), serde_json::from_slice(&message.payload).unwrap()))
        .collect()
        .await
}

#[tokio::test]
#[ignore = "needs NATS: use tests/run"]
async fn every_event_of_a_loop_is_published_once_and_in_order_as_a_cloud_event() {
    let space = format!("loop{}", std::process::id());
    let project = Project::with_regions(&format!("name: {space}{EVENT_LOOP}"), 50);
    project.ok(&format!("run start --nats {}", address()));
    assert_totals(&project.rows("results"), 50);
    let messages = published(&space).await;
    assert_eq!(messages.len(), 101);
    for (at, (subject, event)) in messages.iter().skip(1).step_by(2).enumerate() {
        assert_eq!(*subject, format!("eddy.{space}.events.picked"));
        assert_eq!(
            [&event["specversion"], &event["type"], &event["data"]["region"]],
            ["1.0", "picked", &format!("r{at}")]
        );
    }
}

#[tokio::test]
#[ignore = "needs NATS: use tests/run"]
async fn an_outage_stops_no_chain_and_the_outbox_is_published_later() {
    let space = format!("outage{}", std::process::id());
    let project = Project::with_regions(&format!("name: {space}{EVENT_LOOP}"), 5);
    // Listens, and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let done = project.eddy(&format!("run start --nats nats://{}", silent.local_addr().unwrap()));
    assert!(done.code == 0 && done.err.contains("NATS did not take 11 events"), "{}", done.err);
    (0..2).for_each(|_| drop(project.ok(&format!("resume --nats {}", address()))));
    assert_eq!(published(&space).await.len(), 11);
}
