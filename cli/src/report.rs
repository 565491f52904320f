//! The outcome of a call, as the commands report it.

use std::time::Duration;

use indicatif::HumanBytes;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use witcell::{Error, ErrorCode, Outcome, Receipt};

use crate::terminal;

/// Every further line is indented, so that a guest cannot pose as this command.
pub fn with_trace(error: &Error) -> String {
    let details: Option<Value> =
        error.details().filter(|_| error.code() == ErrorCode::Crashed).and_then(|it| it.decode().ok());
    let frames =
        details.iter().filter_map(|details| details["backtrace"].as_array()).flatten().filter_map(Value::as_str);
    frames.fold(error.to_string(), |text, frame| format!("{text}\nat {frame}")).replace('\n', "\n  ")
}

#[derive(Serialize)]
pub struct Report<'a> {
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Error>,
    receipt: &'a Receipt,
}

impl<'a> Report<'a> {
    /// An empty output has been printed already.
    pub fn of(Outcome { result, receipt }: &'a Outcome<Vec<u8>>) -> Self {
        let output = result
            .as_deref()
            .ok()
            .filter(|json| !json.is_empty())
            .map(|json| serde_json::from_slice(json).expect("an output is JSON"));
        Self { ok: result.is_ok(), output, error: result.as_ref().err(), receipt }
    }

    pub fn print(&self) -> anyhow::Result<()> {
        let receipt = self.receipt;
        terminal::logs(receipt);
        if let Some(output) = self.output {
            terminal::result(output)?;
        }
        if let Some(error) = self.error {
            terminal::note(format_args!("error: {}", with_trace(error)));
            crate::hint::show(error);
        }
        terminal::note(format_args!(
            "receipt: {} fuel, {:?}, {} of memory, {} host calls{}",
            receipt.fuel,
            Duration::from_micros(receipt.wall_us),
            HumanBytes(receipt.peak_memory),
            receipt.host_calls.iter().map(|(_, count)| count).sum::<u64>(),
            match (receipt.cold, receipt.start_fuel) {
                (true, fuel) => format!(", cold start ({fuel} fuel)"),
                (false, 0) => String::new(),
                (false, fuel) => format!(", {fuel} fuel for starting other workers"),
            },
        ));
        Ok(())
    }
}
