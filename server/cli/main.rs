//! The `eddy` command. Each command that needs the state is a call to the API, on the process that
//! holds it, which is this one unless a server does.

mod client;
mod commands;
mod dry_run;
mod follow;
mod logging;
mod output;
mod session;
mod setup;

use clap::Parser;
use eddy_server::Refusal;
use eddy_spec::Diagnostics;

use commands::Command;
use setup::Global;

#[global_allocator]
static ALLOCATOR: eddy_worker::Spilling<mimalloc::MiMalloc> = eddy_worker::Spilling(mimalloc::MiMalloc);

enum Exit {
    Done = 0,
    /// A run failed, or a chain parked.
    Failed = 1,
    /// A wrong call, or a wrong definition.
    WrongCall = 2,
    Interrupted = 130,
}

#[derive(Parser)]
#[command(name = "eddy", version, about)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

/// Compiling a definition recurses. Untouched stack costs nothing.
const STACK_BYTES: usize = 32 << 20;

fn main() {
    // mimalloc's `no_thp` forbids huge pages even to those who ask, such as large tables and users' programs.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(false);
    let Arguments { command, global } = Arguments::parse();
    logging::start(matches!(command, Command::Serve(_) | Command::Worker(_)), global.json);
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_BYTES).enable_all().build();
    let result = runtime
        .as_ref()
        .map_err(|error| anyhow::anyhow!("cannot start threads: {error}"))
        .and_then(|runtime| runtime.block_on(command.run(&global)));
    let code = result.unwrap_or_else(|error| report(&error, global.json));
    // Without waiting for threads that were told to stop, or freeing large tables one by one.
    std::process::exit(code as i32);
}

fn report(error: &anyhow::Error, as_json: bool) -> Exit {
    let refusal = error.downcast_ref::<Refusal>();
    let problems = error
        .downcast_ref::<Diagnostics>()
        .cloned()
        .or(refusal.map(|refusal| Diagnostics(refusal.problems.clone())))
        .filter(|problems| !problems.0.is_empty());
    match &problems {
        Some(problems) => eprintln!("{}", output::printable_lines(&problems.to_string())),
        None => output::error(&format!("{error:#}")),
    }
    if as_json {
        let message = problems.as_ref().map_or(format!("{error:#}"), |problems| {
            format!("the project has {}", output::count(problems.0.len() as u64, "problem"))
        });
        output::json(
            &serde_json::json!({ "status": "error", "error": message, "problems": problems.map(|problems| problems.0).unwrap_or_default() }),
        );
    }
    if refusal.is_some_and(Refusal::is_temporary) { Exit::Failed } else { Exit::WrongCall }
}
