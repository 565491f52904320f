//! Running a recording again, with its answers in place of a host's.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use witcell_error::text::clip;

use crate::fault::Fault;
use crate::instance::{Instance, Invoke};
use crate::invoke::Encoded;
use crate::sandbox::Sandbox;
use crate::trace::{ENGINE, File, Notes, Take, Tape, err_value};
use crate::value::{MAX_IMAGE, UNCOUNTED, decode};
use crate::{
    Error, ErrorCode, Format, Limits, Mode, Operation, Outcome, Result, Runtime, Scope, Tenancy, Worker, blocking,
};

/// How a recording went when it was run again.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replay {
    /// Of the recorded call, or of the earlier one that diverged. The output is JSON.
    pub outcome: Outcome<Vec<u8>>,
    /// What that call spent when it was recorded.
    pub recorded_fuel: u64,
    /// The first point at which the component did something else than in the recording.
    pub divergence: Option<String>,
}

impl Take {
    fn format(&self) -> Format {
        if self.is_cbor { Format::Cbor } else { Format::Json }
    }

    fn limits(&self, is_exact: bool, ceilings: Limits) -> Result<Limits> {
        let timeout = Duration::from_millis(self.timeout_ms);
        if self.fuel_limit > ceilings.fuel || timeout > ceilings.timeout || self.memory_limit > ceilings.memory {
            return Err(Error::new(
                ErrorCode::PolicyDenied,
                "the recording has higher limits than this host's ceilings",
            ));
        }
        // An interrupted call stops where it had got to, and a changed component gets room to get as far.
        let fuel = match (self.was_interrupted(), is_exact) {
            (false, _) => self.fuel_limit,
            (true, true) => self.fuel,
            (true, false) => self.fuel.saturating_mul(2).saturating_add(1_000_000_000),
        };
        // This machine may be slower, or busy.
        let timeout = timeout.saturating_mul(10).max(Duration::from_secs(30)).min(ceilings.timeout);
        Ok(Limits::new(fuel.min(self.fuel_limit), timeout, self.memory_limit))
    }

    /// A panic's message may differ, since it has line numbers.
    fn compare(&self, result: &Result<Outputs>) -> Option<String> {
        let is_same = match (result, &self.error) {
            (Ok(outputs), None) => outputs.as_recorded == *self.output,
            (Err(error), Some(_)) => {
                Some(error.code()) == self.code()
                    && (error.code() != ErrorCode::WorkerRequestFailed || err_value(error) == *self.output)
            }
            _ => false,
        };
        let shown = |json: &[u8]| clip(&String::from_utf8_lossy(json), 300).into_owned();
        let now = result
            .as_ref()
            .map_or_else(|error| format!("fails with {error}"), |it| format!("returns {}", shown(&it.json)));
        let then = match &self.error {
            Some((code, message)) => format!("{code:.64}: {}", clip(message, 300)),
            None if self.is_cbor => "another output".into(),
            None => shown(&self.output),
        };
        (!is_same).then(|| format!("at its end, it {now}, and the recording has {then}"))
    }
}

struct Outputs {
    as_recorded: Vec<u8>,
    json: Vec<u8>,
}

struct Replayed(Encoded<'static>, Option<Box<Tape>>);

impl Invoke for Replayed {
    type Output = Outputs;
    type Owned = Self;

    fn into_owned(self) -> Self {
        self
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn cue(&mut self, sandbox: &mut Sandbox, _: &Operation, _: &Limits) {
        sandbox.tape = self.1.take();
    }

    async fn run(&mut self, instance: &mut Instance, operation: &Operation) -> Result<Outputs, Fault> {
        let [as_recorded, json] = self.0.call(instance, operation, [self.0.format, Format::Json]).await?;
        Ok(Outputs { as_recorded: as_recorded?, json: json? })
    }
}

impl Runtime {
    /// Runs a recording on the component in it, or on `changed`, within `ceilings`. No import reaches the host.
    pub async fn replay(
        &self,
        recording: Vec<u8>,
        changed: Option<crate::Component>,
        ceilings: Limits,
    ) -> Result<Replay> {
        let File { engine, has_cheap_adapters, stack, component, calls, .. } =
            blocking(move || File::parse(&recording)).await?;
        let is_exact = changed.is_none() && engine == ENGINE;
        let component = match changed {
            Some(changed) => changed,
            None if component.is_empty() => {
                return Err(Error::new(ErrorCode::InvalidRequest, "the recording has no component; name the plugin"));
            }
            None => self.load_with_stack(component, stack).await?,
        };
        let worker = Worker::new(&component, (Mode::Resident, Default::default()), Tenancy::default(), |_| {}, |_| {});
        let (scope, count) = (Scope::new(self, ()), calls.len());
        for (position, take) in calls.iter().enumerate() {
            let (outcome, divergence) = play(&worker, &scope, take, take.limits(is_exact, ceilings)?).await;
            let fuel = outcome.receipt.fuel;
            let is_same = if has_cheap_adapters { fuel == take.fuel } else { fuel <= take.fuel };
            let spent_otherwise =
                (is_exact && !is_same).then(|| format!("it spends {fuel} fuel, and the recording has {}", take.fuel));
            let divergence = divergence.or(spent_otherwise);
            if divergence.is_some() || position + 1 == count {
                let place = format!("in call {} of {count}, {:.120}", position + 1, take.operation);
                return Ok(Replay {
                    outcome,
                    recorded_fuel: take.fuel,
                    divergence: divergence.map(|it| format!("{place}: {it}")),
                });
            }
        }
        unreachable!("a recording has a call")
    }
}

async fn play(worker: &Worker, scope: &Arc<Scope>, take: &Take, limits: Limits) -> (Outcome<Vec<u8>>, Option<String>) {
    let tape = Tape::playing(take.clone());
    let notes: Arc<Mutex<Notes>> = tape.notes.clone();
    let mut call = worker.call(scope, &take.operation, limits);
    call.reserved = take.reserved;
    let prepare = |operation: &Operation| {
        let image = decode(&operation.params, take.format(), &take.input, MAX_IMAGE, UNCOUNTED)?.into_owned();
        Ok(Replayed(Encoded::of_image(image, take.format()), Some(tape)))
    };
    let Outcome { mut result, mut receipt } = call.run(take.input.len(), prepare).await;
    let divergence = notes.lock().divergence.take();
    let has_stopped = result
        .as_ref()
        .is_err_and(|it| matches!(it.code(), ErrorCode::FuelExhausted | ErrorCode::Cancelled | ErrorCode::Timeout));
    if let (Some(code), Some((_, message))) = (take.code(), &take.error)
        && take.was_interrupted()
        && has_stopped
        && divergence.is_none()
    {
        (result, receipt.fuel) = (Err(Error::new(code, message.clone())), take.fuel);
    }
    let divergence = divergence.or_else(|| take.compare(&result));
    (Outcome { result: result.map(|outputs| outputs.json), receipt }, divergence)
}
