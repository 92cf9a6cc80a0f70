//! A private `nats-server` on loopback, started again whenever it ends.

use std::io::{self, PipeWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use crate::Error;
use crate::bus::failed;

const STOP_PATIENCE: Duration = Duration::from_secs(5);
/// Ends the server when standard input closes, as it does however eddy ends.
const WATCHDOG: &str = r#"exec 3<&0; "$0" -c "$1" & server=$!; (read -r _ <&3; kill $server) 2>/dev/null & watcher=$!; wait $server; kill $watcher 2>/dev/null"#;

pub struct LocalServer {
    /// With its password, as it also stands in the file `url`.
    pub url: String,
    /// Dropping the first ends the supervisor, and the second the server.
    lifelines: Option<(Sender<()>, PipeWriter)>,
    has_ended: Mutex<Receiver<()>>,
}

impl LocalServer {
    pub fn start(dir: &Path) -> Result<Self, Error> {
        let folders = std::env::var("PATH").unwrap_or_default() + ":/usr/sbin";
        let program =
            std::env::split_paths(&folders).map(|folder| folder.join("nats-server")).find(|program| program.is_file());
        let program = program
            .ok_or_else(|| failed("`--nats local` needs nats-server; install it, or give a server's address"))?;
        let url = configure(dir)
            .map_err(|error| failed(format!("cannot set up NATS in {}: {error}; check the folder", dir.display())))?;
        let mut command = Command::new("sh");
        command.arg("-c").arg(WATCHDOG).arg(program).arg("server.conf").current_dir(dir).process_group(0);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let (input, lifeline) = io::pipe().map_err(failed)?;
        command.stdin(input);
        let ((wanted, is_wanted), (running, has_ended)) = (channel(), channel());
        let supervise = move || {
            let _running = running;
            loop {
                _ = command.status();
                if is_wanted.recv_timeout(Duration::from_secs(1)) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
                tracing::warn!(
                    "the local nats-server has ended, and is started again; see nats/server.log in the state folder"
                );
            }
        };
        std::thread::Builder::new().name("nats".into()).spawn(supervise).map_err(failed)?;
        Ok(Self { url, lifelines: Some((wanted, lifeline)), has_ended: has_ended.into() })
    }
}

/// Waits for the server to end, so that the next command finds its port and its folder free.
impl Drop for LocalServer {
    fn drop(&mut self) {
        self.lifelines = None;
        _ = self.has_ended.get_mut().map(|has_ended| has_ended.recv_timeout(STOP_PATIENCE));
    }
}

/// Keeps the port and the password from one start to the next, for the sake of other clients.
fn configure(dir: &Path) -> io::Result<String> {
    std::fs::create_dir_all(dir)?;
    let known = std::fs::read_to_string(dir.join("url")).unwrap_or_default();
    let known = known.trim().strip_prefix("nats://eddy:").and_then(|rest| rest.split_once("@127.0.0.1:"));
    let password = known.map_or_else(|| format!("p{}", uuid::Uuid::new_v4().simple()), |known| known.0.into());
    let bind = |port: u16| std::net::TcpListener::bind(("127.0.0.1", port))?.local_addr();
    let port = bind(known.and_then(|known| known.1.parse().ok()).unwrap_or(0)).or_else(|_| bind(0))?.port();
    let url = format!("nats://eddy:{password}@127.0.0.1:{port}");
    let config = format!(
        "listen: 127.0.0.1:{port}\nlog_file: server.log\nlog_size_limit: 10MB\njetstream {{ store_dir: data \
         }}\nauthorization {{ user: eddy, password: \"{password}\" }}\n"
    );
    for (name, text) in [("server.conf", &config), ("url", &url)] {
        writeln!(
            std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(dir.join(name))?,
            "{text}"
        )?;
    }
    Ok(url)
}
