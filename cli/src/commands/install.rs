//! `witcell install`, with its consent.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::bail;
use indicatif::{HumanBytes, HumanCount};
use witcell::{Ask, AskedLimits, Consent, ErrorCode, Manifest, Package, Risk};

use super::manage;
use crate::flags::{Accepting, Giving};
use crate::source::Source;
use crate::state::State;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Grant what the plugin requires, and ask nothing. Add optional grants with --grant
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    giving: Giving,
    #[command(flatten)]
    accepting: Accepting,
    /// Replace the plugin with the same id, or take over its kept data
    #[arg(long)]
    upgrade: bool,
    /// Upgrade although an operation is removed or changed, where the tenant's plan wants that confirmed
    #[arg(long, requires = "upgrade")]
    allow_breaking: bool,
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<()> {
    let host = state.host().await?;
    let mut consent = args.accepting.add_to(args.giving.consent()?);
    if args.allow_breaking {
        consent = consent.allow_breaking_changes();
    }
    let package = args.source.package(&host, true).await?;
    host.check_signer(&package, &consent)?;
    args.source.check(&host, &package, &consent).await?;
    let manifest = package.manifest();
    if let Some(current) = host.installation(&manifest.id).await?.filter(|_| !args.upgrade) {
        bail!("{} {} is already installed; pass --upgrade to replace it", current.id, current.version);
    }
    let asks = host.asks(&package).await?;
    show(&package, &asks);
    if args.yes {
        consent = consent.required();
    } else if args.giving.grant.is_empty() {
        consent = prompt(consent, &asks)?;
    }
    let installed =
        if args.upgrade { host.upgrade(&package, consent).await } else { host.install(&package, consent).await };
    let installation = installed.map_err(|error| match error.code() {
        ErrorCode::PermissionDenied
            if error.details().is_some_and(|details| details.as_str().starts_with("{\"missing\"")) =>
        {
            error.advise("pass --yes to grant what it requires")
        }
        _ => error,
    })?;
    if args.upgrade {
        manage::let_running_hosts_notice().await;
    }
    Ok(terminal::result(manage::summarize(&installation))?)
}

fn show(package: &Package, asks: &[Ask]) {
    let manifest = package.manifest();
    let signed = package.signer().map_or("unsigned".into(), |signer| format!("signed by {signer}"));
    // Quoted, because the name is the author's own text and could pose as more lines of this list.
    terminal::note(format_args!("{} {}, called {:?}, {signed}", manifest.id, manifest.version, manifest.name));
    for Ask { grant, required, meaning, .. } in asks.iter().filter(|ask| ask.risk.is_none()) {
        terminal::note(format_args!("  {} {grant}: may {meaning}", if *required { "requires" } else { "asks for" }));
    }
    for (risk, heading) in [
        (Risk::Read, "asks to read the workspace:"),
        (Risk::Write, "asks to change the workspace:"),
        (Risk::Dangerous, "asks for DANGEROUS operations, which delete things or reach people outside:"),
    ] {
        for (position, ask) in asks.iter().filter(|ask| ask.risk == Some(risk)).enumerate() {
            if position == 0 {
                terminal::note(format_args!("  {heading}"));
            }
            let endpoint = if ask.carries_endpoint { ", may name a server to contact" } else { "" };
            terminal::note(format_args!("    {} ({}{endpoint}): {}", ask.grant, risk.as_str(), ask.meaning));
        }
    }
    show_limits(manifest);
    if manifest.installer.hosts && manifest.declares("net.fetch") {
        terminal::note("  may send data to the hosts that you name with --grant host:PATTERN");
    }
    for (name, secret) in &manifest.secrets {
        terminal::note(format_args!(
            "  takes the secret {name}, which is sent to {} only, as `{}`",
            secret.origin, secret.header
        ));
    }
}

pub fn show_limits(manifest: &Manifest) {
    for AskedLimits { worker_id, fuel, timeout_ms, memory, stack, instances, .. } in manifest.asked_limits() {
        let limits = [
            fuel.map(|fuel| format!("{} fuel", HumanCount(fuel))),
            timeout_ms.map(|time| format!("a time-out of {}", humantime::format_duration(Duration::from_millis(time)))),
            memory.map(|bytes| format!("{} of memory", HumanBytes(bytes))),
            stack.map(|bytes| format!("{} of stack", HumanBytes(bytes))),
            instances.map(|count| format!("up to {count} instances")),
        ];
        let limits = Vec::from_iter(limits.into_iter().flatten()).join(", ");
        terminal::note(format_args!("  its worker {worker_id} asks for {limits}"));
    }
}

fn prompt(mut consent: Consent, asks: &[Ask]) -> anyhow::Result<Consent> {
    if asks.iter().any(|ask| ask.required) {
        if !confirm("Grant all that it requires?")? {
            bail!("nothing was changed");
        }
        consent = consent.required();
    }
    // A first grant of net.fetch brings its hosts, so they are questions only after that.
    let fetches = asks.iter().all(|ask| ask.grant != "net.fetch");
    let optional = asks.iter().filter(|ask| !ask.required && (fetches || !ask.grant.starts_with("host:")));
    // A wildcard can stand for dozens, so only the operations that call for thought are asked one by one.
    let (plain, single): (Vec<_>, Vec<_>) =
        optional.partition(|ask| matches!(ask.risk, Some(Risk::Read | Risk::Write)) && !ask.carries_endpoint);
    for (risk, what) in [(Risk::Read, "read the workspace"), (Risk::Write, "change the workspace and name no server")] {
        let group: Vec<_> = plain.iter().filter(|ask| ask.risk == Some(risk)).map(|ask| &ask.grant).collect();
        if !group.is_empty() && confirm(&format!("Grant the operations that {what} ({})?", group.len()))? {
            consent = group.into_iter().fold(consent, Consent::grant);
        }
    }
    for ask in single {
        let warning = if ask.risk == Some(Risk::Dangerous) { "the DANGEROUS operation " } else { "" };
        if confirm(&format!("Grant {warning}{}?", ask.grant))? {
            consent = consent.grant(&ask.grant);
        }
    }
    Ok(consent)
}

fn confirm(question: &str) -> anyhow::Result<bool> {
    write!(io::stderr(), "{} [y/N] ", terminal::inert(question))?;
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 {
        terminal::note("");
        bail!("there is nobody to ask; pass --yes for what the plugin requires, and --grant for more");
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
