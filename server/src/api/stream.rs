//! The live stream of changes, as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::State;
use axum::http::Method;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures::StreamExt;
use tokio::sync::broadcast::error::RecvError;

use super::access::Access;
use super::{App, Routes};

pub fn routes(routes: &mut Routes) {
    let summary = "Streams each `run`, `chain` and `event` as it changes on disk; after `lagged`, read the lists again";
    routes.add(Method::GET, "stream", stream, summary).gives_file("text/event-stream");
}

async fn stream(State(app): State<Arc<App>>, access: Access) -> impl IntoResponse {
    let changes = access.space.core.lock().stream.subscribe();
    let events = futures::stream::unfold((changes, access, app.clone()), async |(mut changes, access, app)| {
        let event = match changes.recv().await {
            Ok(change) => {
                access.space.store.durable(change.ticket).await;
                Event::default().event(change.kind).data(change.json)
            }
            Err(RecvError::Lagged(missed)) => Event::default().event("lagged").data(missed.to_string()),
            Err(RecvError::Closed) => return None,
        };
        access.caller.is_still_valid(&app).then_some((event, (changes, access, app)))
    });
    let opening = futures::stream::once(async { Event::default().comment("listening") });
    Sse::new(opening.chain(events).map(Ok::<_, Infallible>).take_until(app.stopping.clone().cancelled_owned()))
        .keep_alive(KeepAlive::default())
}
