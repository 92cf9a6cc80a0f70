//! `eddy audit`.

use anyhow::Result;
use eddy_server::views::{AuditEntry, Page};

use super::Paging;
use crate::Exit;
use crate::setup::Global;
use crate::{output, session};

pub async fn run(global: &Global, paging: &Paging) -> Result<Exit> {
    let row = |entry: AuditEntry| vec![output::time(entry.time), entry.by, entry.action, entry.target];
    let print = |all: Page<AuditEntry>| {
        output::page("action", all.total, &["TIME", "BY", "ACTION", "TARGET"], all.items.into_iter().map(row))
    };
    session::get(global, &paging.path(&["audit"], &[]), print).await
}
