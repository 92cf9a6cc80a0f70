//! Reaches the state: through the process that holds it, or else by holding it for one command.

use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use eddy_nats::LocalServer;
use eddy_server::views::{Page, SpaceView};
use eddy_server::{Server, Space, SpaceOptions};
use eddy_spec::Project;
use eddy_worker::Worker;
use hyper::{Method, StatusCode};

use crate::Exit;
use crate::client::{Client, Gone, Reply, path};
use crate::output;
use crate::setup::{self, Global};

const POLL: Duration = Duration::from_millis(15);

pub struct Session {
    pub client: Client,
    /// Present where this process holds the state.
    own: Option<(Server, Option<LocalServer>)>,
    /// The state folder. Commands whose runs another one executes share a lock on it, and that one stays until they go.
    folder: File,
}

/// What a command needs of whoever holds the state.
pub enum Need {
    /// To read or change records.
    Records,
    /// To execute runs: of these definitions, or of those that their chains keep.
    Runs(Option<Arc<Project>>),
}

impl Session {
    pub async fn open(global: &Global, need: Need) -> Result<Self> {
        let dir = setup::project_dir(&global.dir)?;

        let (has_runs, given) = if let Need::Runs(project) = need { (true, project) } else { (false, None) };
        let project = given.clone().or_else(|| setup::compile(&dir).ok());
        let client = Client { state: global.state_of(&dir, project.as_deref())? };
        let (started, mut has_told) = (Instant::now(), false);
        loop {
            let options = SpaceOptions {
                workers: if has_runs { setup::default_workers() } else { 0 },
                publishes: has_runs && global.uses_nats(),
                ..SpaceOptions::default()
            };
            match Space::open(&dir, &client.state, project.clone(), Arc::new(Worker::default()), options) {
                Err(refusal) if refusal.status == StatusCode::LOCKED => {}
                opened => {
                    let space = opened?;
                    let (bus, nats) = if has_runs { global.bus(&client.state).await? } else { (None, None) };
                    let (folder, own) =
                        (File::open(&client.state)?, Some((Server::start(vec![space], bus, false)?, nats)));
                    return Ok(Self { client, own, folder });
                }
            }
            let folder = File::open(&client.state)?;
            let is_leaving = has_runs && matches!(folder.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock));
            match client.get("/api/v1/spaces").await {
                _ if is_leaving => {}
                Err(error) if !error.is::<Gone>() => return Err(error),
                // A single command would leave when its own work is done, and take these runs with it.
                // But one that waits for a task may be waiting for this very run.
                Ok(spaces)
                    if !has_runs
                        || spaces
                            .parse::<Page<SpaceView>>()?
                            .items
                            .iter()
                            .all(|space| space.is_served || space.awaits_a_task) =>
                {
                    if given.is_some() {
                        client.post(&path(&["reload"], &[]), &()).await?;
                    }
                    if let Some(project) = project.filter(|_| has_runs) {
                        check_environment(&client, &project).await?;
                    }
                    return Ok(Self { client, own: None, folder });
                }
                _ => {}
            }
            drop(folder);
            if started.elapsed() > Duration::from_secs(1) && !std::mem::replace(&mut has_told, true) {
                output::note("waiting for another eddy command that is using this state");
            }
            tokio::time::sleep(POLL).await;
        }
    }

    pub fn holds_the_state(&self) -> bool {
        self.own.is_some()
    }

    /// Does `work`, which starts runs and follows them, until it ends or the user interrupts it.
    pub async fn drive(self, work: impl AsyncFnOnce(&Self) -> Result<Exit>) -> Result<Exit> {
        let finish = async {
            let code = work(&self).await?;
            if let Some((server, _)) = &self.own {
                self.await_others(server).await?;
                if let unpublished @ 1.. = server.tidy_up().await? {
                    let events = output::count(unpublished as u64, "event");
                    output::note(&format!(
                        "NATS did not take {events}; they stay in the outbox, and `eddy resume --nats URL` publishes \
                         them"
                    ));
                }
            }
            Ok(code)
        };
        let result = tokio::select! {
            result = finish => result,
            () = setup::stop_signal()? => {
                let goes_on = if self.own.is_some() { "`eddy resume` carries on" } else { "the server carries on" };
                output::note(&format!("interrupted, with nothing lost; {goes_on}, and `eddy chains cancel` gives up"));
                Ok(Exit::Interrupted)
            }
        };
        self.close().await;
        result
    }

    /// Waits until no chain is going and no other command has runs here. From then on, none is let in.
    async fn await_others(&self, server: &Server) -> Result<()> {
        loop {
            server.await_chains().await?;
            if !matches!(self.folder.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
                if !server.has_open_chains() {
                    return Ok(());
                }
                // An interrupted command has left a chain, which may need yet another command.
                _ = self.folder.unlock();
            }
            tokio::time::sleep(POLL).await;
        }
    }

    pub async fn close(self) {
        if let Some((server, _nats)) = self.own {
            server.stop(Duration::ZERO).await;
        }
    }
}

/// Another command executes runs in its own environment, where they might reach another database than was meant.
async fn check_environment(client: &Client, project: &Project) -> Result<()> {
    let spaces: Page<SpaceView> = client.get("/api/v1/spaces").await?.parse()?;
    let unlike = Vec::from_iter(spaces.items.iter().flat_map(|space| project.environment.unlike(&space.environment)));
    if !unlike.is_empty() {
        bail!(
            "the eddy command that is waiting on this state would execute these runs, and it has other values for {}; \
             give both commands the same ones, or stop that one and later `eddy resume` it",
            unlike.join(", ")
        );
    }
    Ok(())
}

/// One request that needs no worker.
pub async fn request(global: &Global, method: Method, path: &str, body: Vec<u8>) -> Result<Reply> {
    loop {
        let session = Session::open(global, Need::Records).await?;
        let (reply, was_remote) =
            (session.client.send(method.clone(), path, body.clone()).await, session.own.is_none());
        session.close().await;
        // The command that held the state may have ended just now.
        if !(was_remote && method == Method::GET && reply.as_ref().is_err_and(|error| error.is::<Gone>())) {
            return reply;
        }
    }
}

/// As `request`, printed as it came with `--json`, and else by `show`.
pub async fn show<T: serde::de::DeserializeOwned>(
    global: &Global,
    method: Method,
    path: &str,
    body: Vec<u8>,
    show: impl FnOnce(T),
) -> Result<Exit> {
    let reply = request(global, method, path, body).await?;
    if global.json {
        output::line(&String::from_utf8_lossy(&reply.0))
    } else {
        show(reply.parse()?)
    }
    Ok(Exit::Done)
}

pub async fn get<T: serde::de::DeserializeOwned>(global: &Global, path: &str, print: impl FnOnce(T)) -> Result<Exit> {
    show(global, Method::GET, path, Vec::new(), print).await
}
