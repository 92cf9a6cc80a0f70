//! `eddy schedules`.

use anyhow::Result;
use eddy_server::views::{Page, ScheduleView};
use jiff::civil::Date;

use super::carry_on;
use crate::Exit;
use crate::client::path;
use crate::output;
use crate::session::{self, Need};
use crate::setup::{self, Global};

#[derive(clap::Subcommand)]
pub enum Schedules {
    /// List the schedules and their next run times
    List {
        /// How many run times to show for each
        #[arg(long, default_value_t = 3)]
        next: u16,
    },
    /// Run a workflow for each of its slots in a range of days, in order
    Backfill {
        workflow: String,
        #[arg(long, value_name = "YYYY-MM-DD")]
        from: Date,
        /// Inclusive
        #[arg(long, visible_alias = "to", value_name = "YYYY-MM-DD")]
        until: Date,
    },
}

impl Schedules {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::List { next } => {
                session::get(global, &path(&["schedules"], &[("next", Some(next.to_string()))]), list).await
            }
            Self::Backfill { workflow, from, until } => {
                let days = serde_json::json!({ "from": from, "until": until });
                carry_on(
                    global,
                    Need::Runs(Some(setup::compile(&global.dir)?)),
                    &["schedules", &workflow, "backfill"],
                    &days,
                )
                .await
            }
        }
    }
}

fn list(schedules: Page<ScheduleView>) {
    let row = |schedule: ScheduleView| {
        let times: Vec<String> =
            schedule.next.iter().map(|slot| slot.get(..19).unwrap_or(slot).replace('T', " ")).collect();
        let next = if !schedule.enabled {
            "disabled".into()
        } else if times.is_empty() {
            "ended".into()
        } else {
            times.join(", ")
        };
        vec![schedule.workflow, schedule.cron, schedule.timezone, next]
    };
    output::page(
        "schedule",
        schedules.total,
        &["WORKFLOW", "CRON", "ZONE", "NEXT"],
        schedules.items.into_iter().map(row),
    );
}
