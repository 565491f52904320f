//! Requests to stop, and to reload.

/// Returns what waits for the next request to stop.
#[cfg(unix)]
pub fn signals() -> std::io::Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn signals() -> std::io::Result<impl AsyncFnMut()> {
    Ok(async || drop(tokio::signal::ctrl_c().await))
}

/// Returns what waits for the next SIGHUP.
#[cfg(unix)]
pub fn hangups() -> std::io::Result<impl AsyncFnMut()> {
    let mut hangup = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?;
    Ok(async move || {
        hangup.recv().await;
    })
}

#[cfg(not(unix))]
pub fn hangups() -> std::io::Result<impl AsyncFnMut()> {
    Ok(async || std::future::pending().await)
}
