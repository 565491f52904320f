//! The `witcell` command.

mod commands;
mod guest;
mod target;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::commands::{build, call, inspect, new};

/// Run WebAssembly plugins under fuel, time and memory limits.
#[derive(Parser)]
#[command(name = "witcell", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    state: target::State,
}

#[derive(Subcommand)]
enum Command {
    /// Create a plugin in a new folder
    New(new::Args),
    /// Compile a plugin's workers. This runs their build scripts outside the sandbox
    Build(build::Args),
    /// List a target's operations, schemas, imports and permissions
    Inspect(inspect::Args),
    /// Call an operation, and print its output and its receipt
    Call(call::Args),
}

fn main() -> ExitCode {
    witcell::Compiler::serve_if_asked();
    run(Cli::parse()).unwrap_or_else(|error| {
        terminal::note(format_args!("error: {error:#}"));
        ExitCode::FAILURE
    })
}

#[tokio::main(flavor = "current_thread")]
async fn run(Cli { command, state }: Cli) -> anyhow::Result<ExitCode> {
    match command {
        Command::New(args) => new::run(args)?,
        Command::Build(args) => build::run(args).await?,
        Command::Inspect(args) => inspect::run(args, &state).await?,
        Command::Call(args) => return call::run(args, &state).await,
    }
    Ok(ExitCode::SUCCESS)
}
