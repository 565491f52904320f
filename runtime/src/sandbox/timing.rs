//! The WASI functions whose answers depend on the moment or on chance. They go on the tape, where there is one.
//!
//! All the others run for real in a replay. So before it tells a guest that something is ready, a replay waits
//! until it is; its timers are ready at once.

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p2::bindings::clocks::{monotonic_clock, wall_clock};
use wasmtime_wasi::p2::bindings::io::{poll, streams};
use wasmtime_wasi::p2::bindings::random::insecure_seed;
use wasmtime_wasi::p2::{DynOutputStream, DynPollable, Pollable};
use wasmtime_wasi::{WasiView, random::WasiRandomView};
use wasmtime_wasi_http::WasiHttpView;
use wasmtime_wasi_http::p2::bindings::http::types::{FutureIncomingResponse, HostFutureIncomingResponse};

use super::Sandbox;
use super::overrides::replace;
use crate::trace::Question;

/// The price of each entry in a `poll` list.
const POLLABLE_FUEL: usize = 100;
/// Going through the list cannot be interrupted.
const MAX_POLL: usize = 10_000;

impl Sandbox {
    pub fn is_replay(&self) -> bool {
        self.tape.as_ref().is_some_and(|tape| tape.is_replay())
    }

    /// The recorded answer, in a replay.
    pub(super) fn recorded<R: DeserializeOwned>(
        &mut self,
        function: &str,
        arguments: &impl Serialize,
    ) -> wasmtime::Result<Option<R>> {
        self.enter_wasi();
        let tape = self.tape.as_mut().filter(|tape| tape.is_replay());
        Ok(tape.map(|tape| tape.read(&Question::new(function, arguments))).transpose()?.map(|(result, _)| result))
    }

    /// The recorded answer, in a replay that has this question next. For those that are taped only at times.
    pub(super) fn recorded_if_next<R: DeserializeOwned>(
        &mut self,
        function: &str,
        arguments: &impl Serialize,
    ) -> wasmtime::Result<Option<R>> {
        self.enter_wasi();
        let tape = self.tape.as_ref().filter(|tape| tape.is_replay());
        let is_next = tape.is_some_and(|tape| tape.expects(&Question::new(function, arguments)));
        if is_next { self.recorded(function, arguments) } else { Ok(None) }
    }

    /// Most guests get nothing, and their tapes then have no entry.
    pub(super) fn taped_unless_empty<T: Serialize + DeserializeOwned>(
        &mut self,
        function: &str,
        live: Vec<T>,
    ) -> wasmtime::Result<Vec<T>> {
        match self.recorded_if_next(function, &())? {
            Some(recorded) => Ok(recorded),
            None if live.is_empty() => Ok(live),
            None => Ok(self.note(function, &(), live)),
        }
    }

    pub(super) fn note<R: Serialize>(&mut self, function: &str, arguments: &impl Serialize, result: R) -> R {
        if let Some(tape) = &mut self.tape {
            tape.write(Question::new(function, arguments), &result, 0);
        }
        result
    }

    pub(super) fn taped<R: Serialize + DeserializeOwned>(
        &mut self,
        function: &str,
        arguments: &impl Serialize,
        live: impl FnOnce(&mut Self) -> wasmtime::Result<R>,
    ) -> wasmtime::Result<R> {
        match self.recorded(function, arguments)? {
            Some(result) => Ok(result),
            None => live(self).map(|result| self.note(function, arguments, result)),
        }
    }

    async fn until_ready(&mut self, pollable: &Resource<DynPollable>) -> wasmtime::Result<()> {
        poll::HostPollable::block(self.ctx().table, Resource::new_borrow(pollable.rep())).await
    }

    /// It is on the tape so that a replay does not wait for what never came.
    async fn block(&mut self, pollable: Resource<DynPollable>) -> wasmtime::Result<()> {
        let recorded = self.recorded::<()>("wasi.block", &())?;
        self.until_ready(&pollable).await.map(|()| recorded.unwrap_or_else(|| self.note("wasi.block", &(), ())))
    }

    async fn poll(&mut self, list: Vec<Resource<DynPollable>>) -> wasmtime::Result<Vec<u32>> {
        if list.len() > MAX_POLL {
            let message = format!("the worker polls {} things at once; the limit is {MAX_POLL}", list.len());
            return Err(crate::Error::new(crate::ErrorCode::PayloadTooLarge, message).into());
        }
        let count = (list.len(),);
        self.meter.charge(list.len() * POLLABLE_FUEL);
        let Some(ready) = self.recorded::<Vec<u32>>("wasi.poll", &count)? else {
            let ready = poll::Host::poll(self.ctx().table, list).await?;
            return Ok(self.note("wasi.poll", &count, ready));
        };
        for pollable in ready.iter().filter_map(|position| list.get(*position as usize)) {
            self.until_ready(pollable).await?;
        }
        Ok(ready)
    }

    async fn ready(&mut self, pollable: Resource<DynPollable>) -> wasmtime::Result<bool> {
        match self.recorded("wasi.ready", &())? {
            Some(true) => self.until_ready(&pollable).await.map(|()| true),
            Some(false) => Ok(false),
            None => {
                poll::HostPollable::ready(self.ctx().table, pollable).await.map(|it| self.note("wasi.ready", &(), it))
            }
        }
    }

    /// Only a refusal is taped, so that an author may add prints to a component and still replay on it.
    async fn check_write(
        &mut self,
        stream: Resource<DynOutputStream>,
    ) -> wasmtime::Result<Result<u64, streams::StreamError>> {
        self.tape.iter_mut().for_each(|tape| tape.write_checks += 1);
        let number = (self.tape.as_ref().map(|tape| tape.write_checks),);
        if self.is_replay() {
            if self.recorded_if_next::<u64>("wasi.full", &number)?.is_some() {
                return Ok(Ok(0));
            }
            self.ctx().table.get_mut(&stream)?.ready().await;
        }
        match streams::HostOutputStream::check_write(self.ctx().table, stream) {
            Ok(0) if !self.is_replay() => Ok(Ok(self.note("wasi.full", &number, 0))),
            Ok(bytes) => Ok(Ok(bytes)),
            Err(cause) => streams::Host::convert_stream_error(self.ctx().table, cause).map(Err),
        }
    }
}

pub(super) fn link(linker: &mut Linker<Sandbox>) -> wasmtime::Result<()> {
    replace(linker, "clocks/monotonic-clock", "now", |clock, name| {
        clock.func_wrap(name, |mut store, ()| {
            Ok((store.data_mut().taped("wasi.monotonic", &(), |it| monotonic_clock::Host::now(&mut it.clocks()))?,))
        })
    })?;
    replace(linker, "clocks/monotonic-clock", "subscribe-instant", |clock, name| {
        clock.func_wrap(name, |mut store, (when,): (u64,)| {
            let when = if store.data().is_replay() { 0 } else { when };
            Ok((monotonic_clock::Host::subscribe_instant(&mut store.data_mut().clocks(), when)?,))
        })
    })?;
    replace(linker, "clocks/monotonic-clock", "subscribe-duration", |clock, name| {
        clock.func_wrap(name, |mut store, (wait,): (u64,)| {
            let wait = if store.data().is_replay() { 0 } else { wait };
            Ok((monotonic_clock::Host::subscribe_duration(&mut store.data_mut().clocks(), wait)?,))
        })
    })?;
    replace(linker, "clocks/wall-clock", "now", |clock, name| {
        clock.func_wrap(name, |mut store, ()| {
            let now =
                |it: &mut Sandbox| wall_clock::Host::now(&mut it.clocks()).map(|now| (now.seconds, now.nanoseconds));
            let (seconds, nanoseconds) = store.data_mut().taped("wasi.now", &(), now)?;
            Ok((wall_clock::Datetime { seconds, nanoseconds },))
        })
    })?;
    replace(linker, "random/insecure-seed", "insecure-seed", |seed, name| {
        seed.func_wrap(name, |mut store, ()| {
            Ok((store.data_mut().taped("wasi.seed", &(), |it| insecure_seed::Host::insecure_seed(it.random()))?,))
        })
    })?;
    replace(linker, "io/poll", "poll", |poll, name| {
        poll.func_wrap_async(name, |mut store, (list,)| {
            Box::new(async move { Ok((store.data_mut().poll(list).await?,)) })
        })
    })?;
    replace(linker, "io/poll", "[method]pollable.block", |poll, name| {
        poll.func_wrap_async(name, |mut store, (pollable,)| {
            Box::new(async move { store.data_mut().block(pollable).await })
        })
    })?;
    replace(linker, "io/poll", "[method]pollable.ready", |poll, name| {
        poll.func_wrap_async(name, |mut store, (pollable,)| {
            Box::new(async move { Ok((store.data_mut().ready(pollable).await?,)) })
        })
    })?;
    replace(linker, "io/streams", "[method]output-stream.check-write", |streams, name| {
        streams.func_wrap_async(name, |mut store, (stream,)| {
            Box::new(async move { Ok((store.data_mut().check_write(stream).await?,)) })
        })
    })
}

pub(super) fn link_http(linker: &mut Linker<Sandbox>) -> wasmtime::Result<()> {
    const FUNCTION: &str = "wasi.response";
    replace(linker, "http/types", "[method]future-incoming-response.get", |types, name| {
        types.func_wrap_async(name, |mut store, (future,): (Resource<FutureIncomingResponse>,)| {
            Box::new(async move {
                let sandbox = store.data_mut();
                let has_come = sandbox.recorded::<bool>(FUNCTION, &())?;
                if has_come == Some(true) {
                    sandbox.ctx().table.get_mut(&future)?.ready().await;
                }
                let response = if has_come == Some(false) {
                    None
                } else {
                    HostFutureIncomingResponse::get(&mut sandbox.http(), future)?
                };
                if has_come.is_none() {
                    sandbox.note(FUNCTION, &(), response.is_some());
                }
                Ok((response,))
            })
        })
    })
}
