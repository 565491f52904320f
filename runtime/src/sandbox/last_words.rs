//! What a language's runtime prints on stderr before it traps. The rest of stderr stays out of errors, which
//! travel further than logs.

pub(crate) enum LastWords {
    /// From `at` on.
    Panic(String),
    /// With its frames, the innermost first.
    Exception(String, Vec<String>),
}

impl LastWords {
    pub fn find(tail: &str) -> Option<Self> {
        python(tail).or_else(|| rust(tail)).or_else(|| javascript(tail))
    }
}

fn rust(tail: &str) -> Option<LastWords> {
    let (_, report) = tail.rsplit_once(" panicked at ")?;
    let report = report.split_once("\nnote: run with").map_or(report, |(report, _)| report);
    Some(LastWords::Panic(format!("at {}", report.trim().replacen('\n', " ", 1))))
}

/// `componentize-py` prints the traceback, and then panics.
fn python(tail: &str) -> Option<LastWords> {
    let (traceback, panic) = tail.rsplit_once("\nthread '")?;
    panic.contains("Python function threw").then_some(())?;
    let traceback = traceback.rsplit("Traceback (most recent call last):\n").next()?;
    let (stack, message): (Vec<_>, Vec<_>) = traceback.lines().partition(|line| line.starts_with("  "));
    let frames = stack.into_iter().rev().filter_map(|line| {
        let (file, rest) = line.strip_prefix("  File \"")?.split_once("\", line ")?;
        let (number, function) = rest.split_once(", in ")?;
        Some(format!("{function} ({}:{number})", file.trim_start_matches("/0/")))
    });
    Some(LastWords::Exception(message.join("\n").trim().into(), frames.collect()))
}

/// What `witcell build` puts around an export begins with `Uncaught`, and the engine's own report follows it.
fn javascript(tail: &str) -> Option<LastWords> {
    let (before, _) = tail.rsplit_once("Redirecting call to abort()")?;
    let (message, stack) = match before.rsplit_once("Uncaught ").and_then(|(_, report)| report.split_once("\nStack:\n"))
    {
        Some(ours) => ours,
        None => before.rsplit_once("\nStack:\n").and_then(|(above, stack)| Some((above.lines().last()?, stack)))?,
    };
    let frames = stack.lines().map_while(|line| line.strip_prefix("  ")).map(String::from);
    Some(LastWords::Exception(message.into(), frames.collect()))
}
