//! Stdin as lines of a bounded length.

use std::io::{self, BufRead, Read};

use tokio::sync::mpsc;
use witcell::Bridge;

/// Lines without their endings, and no blank ones. Of an oversized one, just enough to be refused.
pub fn from_stdin() -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (sender, lines) = mpsc::channel(1);
    // A thread of its own, because a read of stdin cannot be cancelled.
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        let is_blank = |line: &Vec<u8>| line.len() <= Bridge::MAX_FRAME && line.trim_ascii().is_empty();
        std::iter::from_fn(|| read_line(&mut stdin).transpose())
            .filter(|line| !line.as_ref().is_ok_and(is_blank))
            .try_for_each(|line| sender.blocking_send(line))
    });
    lines
}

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
