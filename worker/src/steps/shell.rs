//! `shell`.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use eddy_spec::config::{Shell, Variable};

use crate::context::{Context, Output};
use crate::halt::{Halt, Result};

const INHERITED: [&str; 6] = ["PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR"];
const MAX_VALUE_BYTES: u64 = 16 << 20;
const MAX_LOG_BYTES: u64 = 1 << 30;
const LAST_LINES: usize = 20;
const TAIL_BYTES: u64 = 4096;
const LONGEST_NAP: Duration = Duration::from_millis(20);

/// Leads the command's process group, and kills it once its input closes: also if eddy is killed.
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

fn failed(error: io::Error) -> Halt {
    format!("cannot run the command: {error}; check `env`, /bin/sh and the temporary folder").into()
}

pub fn shell(step: &Shell, context: &Context) -> Result<Output> {
    let project = context.run.project();
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &step.run]).current_dir(&project.dir).env_clear().stdin(Stdio::null());
    command.envs(INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    for (name, value) in &step.env {
        let text = match value {
            Variable::Template(template) => template.text(context)?,
            Variable::Setting(setting) => {
                setting.resolve(&project.dir).map_err(|error| format!("`env.{name}`: {error}"))?.to_string()
            }
        };
        command.env(&name.text, text);
    }
    if !context.begin_effect()? {
        let error = "eddy stopped while this command ran, so its outcome is unknown; check, then `eddy runs retry`, or mark the step `idempotent: true`";
        return Ok(Output { error: Some(error.into()), is_final: true, ..Output::default() });
    }
    let (mut out, mut log) = (tempfile::tempfile().map_err(failed)?, tempfile::tempfile().map_err(failed)?);
    let guard = Guard::start().map_err(failed)?;
    command.stdout(out.try_clone().map_err(failed)?).stderr(log.try_clone().map_err(failed)?);
    let mut child = command.process_group(guard.0.id() as i32).spawn().map_err(failed)?;
    let watched = watch(&mut child, [(&out, MAX_VALUE_BYTES), (&log, MAX_LOG_BYTES)], context);
    drop(guard);
    _ = child.kill();
    let status = child.wait().map_err(failed)?;
    watched?;
    if !status.success() {
        let printed = [&mut out, &mut log].map(|file| tail(file, TAIL_BYTES).unwrap_or_default()).join("\n");
        let mut lines: Vec<&str> = printed.lines().filter(|line| !line.is_empty()).rev().take(LAST_LINES).collect();
        let heading = format!("the command ended with {status}");
        lines.push(&heading);
        lines.reverse();
        return Err(lines.join("\n").into());
    }
    let value = project.mask(tail(&mut out, MAX_VALUE_BYTES).map_err(failed)?.trim_end_matches(['\r', '\n']));
    Ok(Output { value: value.into(), ..Output::default() })
}

fn watch(child: &mut Child, outputs: [(&File, u64); 2], context: &Context) -> Result<()> {
    let mut nap = Duration::from_micros(200);
    loop {
        let has_ended = child.try_wait().map_err(failed)?.is_some();
        for (file, limit) in outputs {
            if file.metadata().map_err(failed)?.len() > limit {
                return Err(format!("the command printed over {} MB; write to a file instead", limit >> 20).into());
            }
        }
        if has_ended {
            return Ok(());
        }
        context.may_go_on()?;
        std::thread::sleep(nap);
        nap = LONGEST_NAP.min(nap * 5 / 4);
    }
}

/// Whole lines only, so that no secret is cut to a part that masking would miss.
fn tail(file: &mut File, most: u64) -> io::Result<String> {
    let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(if start == 0 { &text } else { text.split_once('\n').unwrap_or_default().1 }.into())
}
