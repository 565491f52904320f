//! Names the flag that mends an error, by the `reason` in its details.

use witcell::{Error, ErrorCode};

use crate::terminal;

pub fn show(error: &Error) {
    let details = error.details().and_then(|details| details.decode::<serde_json::Value>().ok()).unwrap_or_default();
    let hint = |text| terminal::note(format_args!("hint: {text}"));
    match details["reason"].as_str() {
        Some("key") => hint("give the key with --key-file FILE, or in WITCELL_KEY"),
        Some("plan_unknown") => hint("name the server's settings with --settings FILE"),
        Some("breaking_changes") => hint("pass --allow-breaking to upgrade all the same"),
        Some("import_missing") => {
            hint(
                "`--provide NAME=URL` has an endpoint answer an import, and `--provide NAME` the client of `witcell bridge`",
            );
            if error.code() == ErrorCode::PackageInvalid {
                hint("with `--allow-missing-imports`, only the calls that reach one fail");
            }
        }
        _ => {}
    }
}
