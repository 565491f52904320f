//! `witcell bridge`: one session as JSON lines.

use std::io::{self, BufRead, Read};

use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::sync::mpsc;
use witcell::{Bridge, Format, Outgoing};

use crate::flags::Hosting;
use crate::target::{State, Target};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    hosting: Hosting,
}

pub async fn run(Args { target, hosting }: Args, state: &State) -> anyhow::Result<()> {
    let host = state.host_with(|builder| hosting.configure(builder)).await?;
    let plugin = target.load(&host, &hosting.giving).await?;
    let first = plugin.manifest().workspaces.first().map(|workspace| &workspace.id);
    let mut session = hosting.session(&plugin, hosting.workspace.as_ref().or(first));
    if hosting.names_files() {
        session = session.shell(hosting.shell(false));
    }
    let (bridge, outgoing) = session.trusted_bridge(Format::Json)?;

    let (sender, mut lines) = mpsc::channel(1);
    // A thread of its own, because a read of stdin cannot be cancelled.
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        std::iter::from_fn(|| read_line(&mut stdin).transpose()).try_for_each(|line| sender.blocking_send(line))
    });
    let receive = async move {
        while let Some(line) = lines.recv().await.transpose()? {
            if line.len() > Bridge::MAX_FRAME || !line.trim_ascii().is_empty() {
                bridge.receive(&line);
            }
        }
        drop(bridge);
        std::future::pending().await
    };
    let ended: io::Result<()> = tokio::select! {
        failed = receive => failed,
        written = write(outgoing) => written,
    };
    match ended {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(cause.into()),
        _ => Ok(()),
    }
}

/// The next line without its ending. Of an oversized one, just enough to be refused.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    if input.take(Bridge::MAX_FRAME as u64 + 2).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.pop_if(|last| *last == b'\n').is_some() {
        line.pop_if(|last| *last == b'\r');
    } else if line.len() > Bridge::MAX_FRAME {
        input.skip_until(b'\n')?;
    }
    Ok(Some(line))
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
