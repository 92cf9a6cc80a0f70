//! Takes up edits to the project's files.

use std::sync::Arc;
use std::time::Duration;

use eddy_spec::Project;

use crate::{Space, api};

const INTERVAL: Duration = Duration::from_millis(500);
const SETTLE: Duration = Duration::from_millis(150);

pub async fn run(space: Arc<Space>) {
    loop {
        tokio::time::sleep(INTERVAL).await;
        let space = space.clone();
        // A broken edit is logged by `reload`, and shown by the API.
        _ = api::blocking(move || {
            if space.core.lock().problems.is_none() && !space.project().sources.differ_from(&space.dir) {
                return Ok(());
            }
            // An editor may be half way through writing, and an empty file is a valid project.
            let first = Project::load(&space.dir, &|_| Vec::new());
            std::thread::sleep(SETTLE);
            if first.is_ok_and(|first| first.sources.differ_from(&space.dir)) { Ok(()) } else { space.reload("files") }
        })
        .await;
    }
}
