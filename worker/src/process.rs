//! A user's program: its environment, its log, and the end of all that it started.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use eddy_spec::Name;
use eddy_spec::config::Variable;
use indexmap::IndexMap;
use rustix::process::{Pid, WaitId, WaitIdOptions};

use crate::context::Context;
use crate::halt::{Halt, Result};

pub const TICK: Duration = Duration::from_millis(50);
const INHERITED: [&str; 6] = ["PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR"];
const MAX_VALUE_BYTES: u64 = 16 << 20;
const MAX_PRINTED_BYTES: u64 = 1 << 30;
const MAX_LOGGED_BYTES: u64 = 1 << 20;
const LAST_LINES: usize = 20;
const TAIL_BYTES: u64 = 4096;

/// Leads the program's process group, and kills it once its input closes: also if eddy is killed.
struct Guard(Child);

impl Guard {
    fn start() -> io::Result<Self> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", "trap '' TERM INT HUP; read line; kill -s KILL 0"]).env_clear().process_group(0);
        guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting closes its input.
        _ = self.0.wait();
    }
}

/// A file that the program prints to, and how much of it is in the log.
struct Printed {
    file: File,
    logged: u64,
    limit: u64,
}

pub struct Process<'a> {
    context: &'a Context<'a>,
    child: Child,
    guard: Option<Guard>,
    /// Standard error, then standard output where that is a value.
    printed: Vec<Printed>,
    is_capped: bool,
}

pub fn variables(env: &IndexMap<Name, Variable>, context: &Context) -> Result<IndexMap<String, String>> {
    let text = |name: &Name, value: &Variable| match value {
        Variable::Template(template) => template.text(context),
        Variable::Setting(setting) => setting
            .resolve(&context.run.project().dir)
            .map(|value| value.to_string())
            .map_err(|error| format!("`env.{name}`: {error}")),
    };
    env.iter().map(|(name, value)| Ok((name.text.clone(), text(name, value)?))).collect()
}

fn failed(error: io::Error) -> Halt {
    format!("cannot run the program: {error}; check `env` and the temporary folder").into()
}

fn read(file: &File, bytes: std::ops::Range<u64>) -> io::Result<Vec<u8>> {
    let mut read = vec![0; bytes.end.saturating_sub(bytes.start) as usize];
    file.read_exact_at(&mut read, bytes.start).map(|()| read)
}

impl<'a> Process<'a> {
    /// Begins the step's outside effect.
    pub fn start(
        mut command: Command,
        env: &IndexMap<String, String>,
        has_value: bool,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        command.current_dir(&context.run.project().dir).env_clear();
        command.envs(INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)))).envs(env);
        let limits = [MAX_PRINTED_BYTES].into_iter().chain(has_value.then_some(MAX_VALUE_BYTES));
        let printed = limits.map(|limit| Ok(Printed { file: tempfile::tempfile()?, logged: 0, limit }));
        let printed = printed.collect::<io::Result<Vec<_>>>().map_err(failed)?;
        command
            .stderr(printed[0].file.try_clone().map_err(failed)?)
            .stdout(printed[printed.len() - 1].file.try_clone().map_err(failed)?);
        let guard = Guard::start().map_err(failed)?;
        context.begin_effect()?;
        let child = command.process_group(guard.0.id() as i32).spawn().map_err(|error| {
            format!(
                "cannot start {}: {error}; check that it is installed, and the values in `env`",
                command.get_program().display()
            )
        })?;
        Ok(Self { context, child, guard: Some(guard), printed, is_capped: false })
    }

    /// Logs what it has printed, and fails if it must end.
    pub fn tend(&mut self) -> Result<()> {
        self.log(false).map_err(failed)?;
        for printed in &self.printed {
            if printed.file.metadata().map_err(failed)?.len() > printed.limit {
                return Err(
                    format!("the program printed over {} MB; write to a file instead", printed.limit >> 20).into()
                );
            }
        }
        self.context.may_go_on()
    }

    /// Whole lines only, so that no secret is cut to a part that masking would miss.
    fn log(&mut self, has_ended: bool) -> io::Result<()> {
        let mut lines = Vec::new();
        for at in (0..self.printed.len()).rev().take_while(|_| !self.is_capped).collect::<Vec<_>>() {
            let room = MAX_LOGGED_BYTES - self.printed.iter().map(|printed| printed.logged).sum::<u64>();
            let printed = &mut self.printed[at];
            let length = printed.file.metadata()?.len();
            let mut bytes = read(&printed.file, printed.logged..length.min(printed.logged + room))?;
            let is_over = length > printed.logged + room;
            if is_over || !has_ended {
                bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
            }
            printed.logged += bytes.len() as u64;
            lines.extend(self.context.run.project().mask(&String::from_utf8_lossy(&bytes)).lines().map(String::from));
            self.is_capped |= is_over;
            if at == 0 && self.is_capped {
                lines.push(format!("the log is capped at {} MiB, and the rest is left out", MAX_LOGGED_BYTES >> 20));
            }
        }
        if !lines.is_empty() {
            self.context.run.host.log(&self.context.step.id, lines);
        }
        Ok(())
    }

    /// Fails, with its last lines, unless it ends well.
    pub fn wait(&mut self, what: &str) -> Result<()> {
        let (pid, (done, ended)) = (Pid::from_child(&self.child), mpsc::channel::<()>());
        let waiter = std::thread::Builder::new().spawn(move || {
            // It stays to be reaped, so that its id is nobody else's when it is killed.
            _ = rustix::io::retry_on_intr(|| {
                rustix::process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
            });
            drop(done);
        });
        waiter.map_err(failed)?;
        while ended.recv_timeout(TICK) == Err(mpsc::RecvTimeoutError::Timeout) {
            self.tend()?;
        }
        let status = self.end().map_err(failed)?;
        if status.success() {
            return Ok(());
        }
        let printed =
            Vec::from_iter(self.printed.iter().rev().map(|printed| tail(&printed.file).unwrap_or_default())).join("\n");
        let mut lines: Vec<&str> = printed.lines().filter(|line| !line.is_empty()).rev().take(LAST_LINES).collect();
        let heading = format!("{what} ended with {status}");
        lines.push(&heading);
        lines.reverse();
        Err(lines.join("\n").into())
    }

    fn end(&mut self) -> io::Result<ExitStatus> {
        let is_first = self.guard.take().is_some();
        _ = self.child.kill();
        let status = self.child.wait()?;
        if is_first {
            self.log(true)?;
        }
        Ok(status)
    }

    /// Its standard output.
    pub fn value(&self) -> Result<String> {
        let file = &self.printed[self.printed.len() - 1].file;
        match file.metadata().map_err(failed)?.len() {
            length @ ..=MAX_VALUE_BYTES => Ok(String::from_utf8_lossy(&read(file, 0..length).map_err(failed)?).into()),
            _ => Err(format!("the program printed over {} MB; write to a file instead", MAX_VALUE_BYTES >> 20).into()),
        }
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        _ = self.end();
    }
}

fn tail(file: &File) -> io::Result<String> {
    let length = file.metadata()?.len();
    let bytes = read(file, length.saturating_sub(TAIL_BYTES)..length)?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(if length <= TAIL_BYTES { &text } else { text.split_once('\n').unwrap_or_default().1 }.into())
}
