//! A call on a concurrent instance. All the tasks that it starts end with it.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use super::{Instance, Invoke};
use crate::Operation;
use crate::fault::Fault;
use crate::sandbox::with_errands;
use crate::threads::yield_ready;

/// The turns of the event loop that tasks get to end by themselves, once the call has its result.
const LAST_TURNS: usize = 16;

impl Instance {
    pub(super) async fn run_with_tasks<I: Invoke>(
        &mut self,
        invoke: &mut I,
        operation: &Operation,
    ) -> Result<I::Output, Fault> {
        let errands = self.store.data_mut().concurrency().errands.clone();
        let call = async {
            let ended = invoke.run(self, operation).await;
            if matches!(ended, Ok(_) | Err(Fault::Clean(_))) && !self.has_exited {
                let output_memory = self.store.data_mut().held.take();
                // The engine can end a task only with its store.
                self.has_exited = !(self.let_tasks_end().await? && self.store.data_mut().concurrency().is_at_rest());
                self.store.data_mut().held = output_memory;
            }
            ended
        };
        with_errands(errands, call).await
    }

    /// Returns whether they have.
    async fn let_tasks_end(&mut self) -> wasmtime::Result<bool> {
        let mut ended = pin!(
            self.store.run_concurrent(async |accessor| poll_fn(|cx| accessor.poll_no_interesting_tasks(cx)).await)
        );
        for _ in 0..LAST_TURNS {
            if let Poll::Ready(result) = poll_fn(|cx| Poll::Ready(ended.as_mut().poll(cx))).await {
                return result.map(|()| true);
            }
            yield_ready().await;
        }
        Ok(false)
    }
}
