//! `shell`.

use std::process::{Command, Stdio};

use eddy_spec::config::Shell;

use crate::context::{Context, Output};
use crate::halt::Result;
use crate::process::{Process, variables};

pub fn shell(step: &Shell, context: &Context) -> Result<Output> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &step.run]).stdin(Stdio::null());
    let mut process = Process::start(command, &variables(&step.env, context)?, true, context)?;
    process.wait("the command")?;
    let value = context.run.project().mask_result(process.value()?.trim_end_matches(['\r', '\n']));
    Ok(Output { value: value.into(), ..Output::default() })
}
