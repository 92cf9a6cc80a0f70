//! The Unix socket in a state folder, by which the command line reaches whoever holds that state.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use axum::extract::connect_info::Connected;
use axum::serve::IncomingStream;
use tokio::net::UnixListener;

pub(crate) const SOCKET: &str = "socket";
/// On the socket, stands for the name of the state's own space.
pub const OWN_SPACE: &str = "-";
const MAX_SOCKET_PATH: usize = 100;

/// A socket's path has a short limit, so a long one goes through an open folder, which must stay open.
pub fn socket_path(state: &Path) -> io::Result<(PathBuf, File)> {
    let (path, folder) = (state.join(SOCKET), File::open(state)?);
    let short = || Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(SOCKET);
    Ok((if path.as_os_str().len() < MAX_SOCKET_PATH { path } else { short() }, folder))
}

/// The caller holds the state's lock, so any socket that is there is a dead process's.
pub(crate) fn bind_socket(state: &Path) -> io::Result<UnixListener> {
    let (path, _folder) = socket_path(state)?;
    _ = std::fs::remove_file(&path);
    let listener = UnixListener::bind(&path)?;
    std::fs::set_permissions(&path, Permissions::from_mode(0o600))?;
    Ok(listener)
}

/// The user id at the other end, as the kernel gives it.
#[derive(Clone)]
pub(crate) struct Peer(pub Option<u32>);

impl Connected<IncomingStream<'_, UnixListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, UnixListener>) -> Self {
        Self(stream.io().peer_cred().ok().map(|peer| peer.uid()))
    }
}
