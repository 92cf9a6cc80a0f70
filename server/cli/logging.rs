//! Structured logs on standard error. `EDDY_LOG` takes a level or a tracing filter.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

pub fn start(is_server: bool, as_json: bool) {
    let default = if is_server { "warn,eddy=info,sled=error,async_nats=error" } else { "error" };
    let filter = EnvFilter::try_from_env("EDDY_LOG").unwrap_or_else(|_| EnvFilter::new(default));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    if as_json {
        logs.json().flatten_event(true).init()
    } else {
        logs.with_ansi(std::io::stderr().is_terminal()).init()
    }
}
