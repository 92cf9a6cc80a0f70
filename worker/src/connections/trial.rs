//! `eddy connections test`.

use eddy_events::suggest;
use eddy_spec::Project;
use eddy_spec::config::Connection;

use super::database::Queries;
use super::{Connections, http};
use crate::halt::{Halt, Result};
use crate::mail;

/// Tries an account out, and says what happened. It blocks.
pub fn test_connection(project: &Project, name: &str) -> std::result::Result<String, String> {
    let known = &project.connections;
    let connection =
        known.get(name).ok_or_else(|| format!("there is no connection `{name}`; {}", suggest(name, known.keys())))?;
    try_out(project, name, connection).map_err(|halt| match halt {
        Halt::Failed { error, .. } => project.mask(&error),
        _ => "it was cut short".into(),
    })
}

fn try_out(project: &Project, name: &str, connection: &Connection) -> Result<String> {
    let (connections, patience) = (Connections::default(), &|| Ok(()));
    if let Some(jobs) = connections.bigquery(project, name, || uuid::Uuid::new_v4().simple().to_string())? {
        return jobs.command("SELECT 1", patience).map(|_| "a query ran".into());
    }
    match connection {
        Connection::Smtp(_) => Ok(format!("a test mail went to {}", mail::send_test(project, name)?)),
        Connection::Http(_) => {
            let api = connections.api(project, Some(name))?;
            let request = || api.signed(api.client.head(api.base.as_ref().map_or("", |url| url.as_str())));
            let reply =
                http::send(&request, http::Policy { retries: 0, is_repeatable: true, max_bytes: 1 << 20 }, patience)?;
            match reply.map_err(|error| format!("connection `{name}`: {}; check `url`", error.reason))?.status {
                status if matches!(status.as_u16(), 401 | 403) => {
                    Err(format!("connection `{name}`: the server answered {status}; check `auth`").into())
                }
                status => Ok(format!("the server answered {status}")),
            }
        }
        _ => connections.open(project, name, patience)?.find_table("eddy", patience).map(|_| "a query ran".into()),
    }
}
