//! A private `nats-server` on loopback, started again whenever it ends.

use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::task::JoinHandle;

use crate::Error;
use crate::bus::failed;

/// Ends the server when standard input closes, as it does however eddy ends.
const WATCHDOG: &str = r#"exec 3<&0; "$0" -c "$1" & server=$!; (read -r _ <&3; kill $server) 2>/dev/null & watcher=$!; wait $server; kill $watcher 2>/dev/null"#;

pub struct LocalServer {
    /// With its password, as it also stands in the file `url`.
    pub url: String,
    supervisor: JoinHandle<()>,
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
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let supervisor = tokio::spawn(async move {
            loop {
                if let Ok(mut watchdog) = command.spawn() {
                    let _lifeline = watchdog.stdin.take();
                    _ = watchdog.wait().await;
                }
                tracing::warn!(
                    "the local nats-server has ended, and is started again; see nats/server.log in the state folder"
                );
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        });
        Ok(Self { url, supervisor })
    }
}

impl Drop for LocalServer {
    fn drop(&mut self) {
        self.supervisor.abort();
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
