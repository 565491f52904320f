//! The `witcell` command, as a function. The binary, the Python package and the tests each call it.

mod cases;
mod clients;
mod commands;
#[cfg(target_os = "linux")]
mod confine;
mod dev;
mod flags;
mod guest;
mod hint;
mod lines;
mod listen;
mod live;
mod outline;
mod program;
mod provide;
mod remote;
mod report;
mod serving;
mod shell;
mod signals;
mod source;
mod state;
mod table;
mod target;
mod terminal;
mod tokens;
mod trial;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::commands::{audit, bridge, build, call, inspect, install, manage, new, pack, workspace};
pub use self::program::Interpreter;

/// Run WebAssembly plugins under fuel, time and memory limits.
#[derive(Parser)]
#[command(name = "witcell", bin_name = "witcell", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    state: state::State,
}

#[derive(Subcommand)]
enum Command {
    /// Create a plugin in a new folder
    New(new::Args),
    /// Compile a plugin's workers. This runs their build scripts outside the sandbox
    Build(build::Args),
    /// List a target's operations, schemas, imports and permissions
    Inspect(inspect::Args),
    /// Write a typed client of a target's operations, for a host in Python, TypeScript or Rust
    Bindings(commands::bindings::Args),
    /// Call an operation, and print its output and its receipt
    Call(call::Args),
    /// Run a recorded call again, with no storage, network or grants
    Replay(commands::replay::Args),
    /// Build a plugin and run its cases. This runs its build scripts outside the sandbox
    Test(commands::test::Args),
    /// Measure an operation, and compare its fuel with a baseline
    Bench(commands::bench::Args),
    /// Show where an operation spends its time
    Profile(commands::profile::Args),
    /// Propose limits from a plugin's cases, and list the permissions that they never use
    Tune(commands::tune::Args),
    /// Serve one session as JSON lines on stdin and stdout
    Bridge(bridge::Args),
    /// Serve plugins as MCP tools on stdin and stdout
    Mcp(commands::mcp::Args),
    /// Serve the installed plugins over HTTP and WebSocket
    Serve(commands::serve::Args),
    /// Build a plugin on every save, and try it in a console. This runs its build scripts outside the sandbox
    Dev(commands::dev::Args),
    /// Check a plugin's manifest, files and workers
    Check(pack::CheckArgs),
    /// Check a plugin, and make a .witcell package of it
    Pack(pack::PackArgs),
    /// Upload a plugin or a bare component to an OCI registry
    Push(commands::push::Args),
    /// Make a key for signing packages
    Keygen(pack::KeygenArgs),
    /// Install or upgrade a plugin, from a file, a registry or a URL
    Install(install::Args),
    #[command(flatten)]
    Manage(manage::Command),
    /// Search the log of failed calls
    Calls(commands::calls::Args),
    /// Print what all tenants, or --tenant, have used each day
    Usage(commands::usage::Args),
    /// Put tenants on plans, disable them, or list them
    #[command(subcommand)]
    Tenant(commands::tenants::TenantCommand),
    /// Make, list and revoke the tokens of `witcell serve`
    #[command(subcommand)]
    Token(commands::tenants::TokenCommand),
    /// Print the log of plugins' calls to the workspace API
    Audit(audit::Args),
    /// Write all tenants' installations and data to a file, as a backup or to move them
    Export(commands::backup::Args),
    /// Fill an empty store from an export
    Import(commands::backup::Args),
    /// Check the database, the packages, the blobs and the quotas of all tenants
    Doctor(commands::doctor::Args),
    /// List the workspace API's operations, or choose its backend
    #[command(subcommand)]
    Workspace(workspace::Command),
}

/// Runs the command with the arguments of a process, of which the first is the program's name.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    witcell::Compiler::serve_if_asked();
    terminal::show_traces();
    run(Cli::parse_from(arguments)).unwrap_or_else(|error| {
        terminal::note(format_args!("error: {error:#}"));
        error.downcast_ref().into_iter().for_each(hint::show);
        ExitCode::FAILURE
    })
}

fn run(Cli { command, state }: Cli) -> anyhow::Result<ExitCode> {
    #[cfg(target_os = "linux")]
    if let Command::Serve(args) = &command {
        // Before any thread starts, since the wall is only around those that start after it.
        commands::serve::confine(args, &state)?;
    }
    let mut runtime = match command {
        Command::Serve(_) | Command::Dev(_) | Command::Bench(_) => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = runtime.enable_all().build()?;
    let status = runtime.block_on(async {
        match command {
            Command::New(args) => new::run(args)?,
            Command::Build(args) => build::run(args).await?,
            Command::Inspect(args) => inspect::run(args, &state).await?,
            Command::Bindings(args) => commands::bindings::run(args, &state).await?,
            Command::Call(args) => return call::run(args, &state).await,
            Command::Replay(args) => return commands::replay::run(args, &state).await,
            Command::Test(args) => return commands::test::run(args, &state).await,
            Command::Bench(args) => return commands::bench::run(args, &state).await,
            Command::Profile(args) => commands::profile::run(args, &state).await?,
            Command::Tune(args) => commands::tune::run(args, &state).await?,
            Command::Bridge(args) => bridge::run(args, &state).await?,
            Command::Mcp(args) => commands::mcp::run(args, &state).await?,
            Command::Serve(args) => commands::serve::run(args, &state).await?,
            Command::Dev(args) => commands::dev::run(args, &state).await?,
            Command::Check(args) => pack::check(args, &state).await?,
            Command::Pack(args) => pack::pack(args, &state).await?,
            Command::Push(args) => commands::push::run(args, &state).await?,
            Command::Keygen(args) => pack::keygen(args)?,
            Command::Install(args) => install::run(args, &state).await?,
            Command::Calls(args) => commands::calls::run(args, &state).await?,
            Command::Usage(args) => commands::usage::run(args, &state).await?,
            Command::Tenant(command) => commands::tenants::tenant(command, &state).await?,
            Command::Token(command) => commands::tenants::token(command, &state).await?,
            Command::Audit(args) => audit::run(args, &state).await?,
            Command::Export(args) => commands::backup::export(args, &state).await?,
            Command::Import(args) => commands::backup::import(args, &state).await?,
            Command::Doctor(args) => return commands::doctor::run(args, &state).await,
            Command::Workspace(command) => workspace::run(command, &state).await?,
            Command::Manage(command) => manage::run(command, &state).await?,
        }
        Ok(ExitCode::SUCCESS)
    });
    // A name lookup for a call that has ended is not worth waiting for.
    runtime.shutdown_background();
    status
}
