//! `witcell bridge`: one session as JSON lines.

use std::io;

use tokio::io::{AsyncWriteExt, BufWriter};
use witcell::{Format, Outgoing};

use crate::flags::Hosting;
use crate::state::State;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    hosting: Hosting,
}

pub async fn run(Args { target, hosting }: Args, state: &State) -> anyhow::Result<()> {
    let host = state.host_with(|builder| hosting.confining.configure_server(builder)).await?;
    let plugin = target.load(&host, &hosting.giving).await?;
    let first = plugin.manifest().workspaces.first().map(|workspace| &workspace.id);
    let mut session = hosting.session(&plugin, hosting.workspace.as_ref().or(first));
    if hosting.names_files() {
        session = session.shell(hosting.shell(false));
    }
    let (bridge, outgoing) = session.trusted_bridge(Format::Json)?;

    let mut lines = crate::lines::from_stdin();
    let receive = async move {
        while let Some(line) = lines.recv().await.transpose()? {
            bridge.receive(&line);
        }
        drop(bridge);
        std::future::pending().await
    };
    let ended: io::Result<()> = tokio::select! {
        failed = receive => failed,
        written = write(outgoing) => written,
    };
    host.flush().await;
    match ended {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(cause.into()),
        _ => Ok(()),
    }
}

async fn write(mut outgoing: Outgoing) -> io::Result<()> {
    let mut stdout = BufWriter::new(tokio::io::stdout());
    while let Some(frame) = outgoing.next().await {
        stdout.write_all(&frame).await?;
        stdout.write_all(b"\n").await?;
        stdout.flush().await?;
    }
    if outgoing.has_overflowed() {
        return Err(io::Error::other(
            "too many answers were left unread, so the session was ended; read stdout while you write",
        ));
    }
    Ok(())
}
