//! Finding the tool that a client names, and running it.

use std::sync::atomic::Ordering::Relaxed;

use rmcp::ErrorData;
use rmcp::model::{ProgressNotificationParam, ProgressToken};
use serde::Deserialize;
use witcell::{AgentTool, Error, ErrorCode, Follow, JsonText, Update, Updates};

use super::exchange::Exchange;
use super::tools::{self, AGENT_TOOLS};
use super::{Context, Handler, failure, results, work_on};

impl Handler {
    /// Leaves the result in `exchange`. A failure of the tool is a result too.
    pub(super) async fn call(&self, name: &str, exchange: &Exchange, context: &Context) -> Result<(), ErrorData> {
        let output = match AGENT_TOOLS.into_iter().find(|tool| tool.name() == name) {
            Some(tool) => self.call_shared(tool, exchange).await,
            None => self.call_direct(name, exchange, context).await?,
        };
        let encode = async {
            let output = output?;
            // The call has run, so this is not `Busy`.
            let no_room = |refusal: Error| Error::new(ErrorCode::MemoryExceeded, refusal.message()).retryable();
            let memory = self.plugin_set.host().reserve(results::memory_for(&output)).map_err(no_room)?;
            work_on(output.len(), move || Ok((results::of_output(output)?, Some(memory)))).await
        };
        let (fields, memory) = encode.await.unwrap_or_else(|error| (results::of_error(error), None));
        exchange.set_result(fields, memory);
        Ok(())
    }

    /// Returns JSON text. The outer error says that there is no such tool.
    async fn call_direct(
        &self,
        name: &str,
        exchange: &Exchange,
        context: &Context,
    ) -> Result<witcell::Result<Vec<u8>>, ErrorData> {
        let (mut plugins, mut unusable) = (Vec::new(), None);
        let candidates = self.plugin_set.all().await.map_err(failure)?.into_iter();
        for served in candidates.filter(|it| !self.plugin_set.has_prefixes() || tools::may_have(&it.id, name)) {
            plugins.extend(served.current().await.map_err(|cause| unusable = Some(cause)));
        }
        let Some(tool) = self.direct(&plugins).into_iter().find(|tool| tool.has_name(name)) else {
            let message = match unusable {
                // It may well be that plugin's, and the store or the tenant's memory may be back in a moment.
                Some(cause) if cause.is_retryable() => return Ok(Err(cause)),
                Some(cause) => format!("there is no tool `{name:.120}` now: {}", cause.message()),
                None => format!("there is no tool `{name:.120}`"),
            };
            return Err(ErrorData::invalid_params(message, None));
        };
        let call = tool.open.session.call(tool.operation.name()).worker(tool.worker.id());
        let outcome = match context.meta.get_progress_token().filter(|_| !exchange.is_in_batch.load(Relaxed)) {
            None => call.json(&exchange.arguments).await,
            Some(token) => {
                let (feed, updates) = Follow::PROGRESS.channel();
                tokio::join!(call.feed(feed).json(&exchange.arguments), notify(updates, token, context)).0
            }
        };
        self.plugin_set.show_logs(&outcome.receipt);
        Ok(outcome.result)
    }

    async fn call_shared(&self, tool: AgentTool, exchange: &Exchange) -> witcell::Result<Vec<u8>> {
        #[derive(Deserialize)]
        struct Target {
            plugin_id: String,
        }
        let bytes = exchange.arguments.clone();
        let _memory = self.plugin_set.host().reserve(2 * bytes.len())?;
        let read = work_on(bytes.len(), move || {
            let arguments = serde_json::from_slice::<JsonText>(&bytes).ok()?;
            Some((arguments.decode::<Target>().ok()?.plugin_id, arguments))
        });
        let (read, all) = (read.await, self.plugin_set.all().await?);
        let found = read.and_then(|(id, arguments)| Some((all.iter().find(|served| served.id == id)?, arguments)));
        let Some((served, arguments)) = found else {
            let ids = Vec::from_iter(all.iter().take(100).map(|served| &served.id));
            return Err(Error::new(ErrorCode::InvalidRequest, format!("`plugin_id` must be one of {ids:?}")));
        };
        Ok(String::from(served.current().await?.session.use_tool(tool, &arguments).await?).into())
    }
}

/// MCP wants each notification to have more progress than the last, so the others are left out.
async fn notify(mut updates: Updates, token: ProgressToken, context: &Context) {
    let mut last = None;
    while let Some(Update::Progress(progress)) = updates.next().await {
        if last < Some(progress.done) {
            last = Some(progress.done);
            let mut params = ProgressNotificationParam::new(token.clone(), progress.done as f64);
            params.total = progress.total.map(|total| total as f64);
            params.message = Some(progress.message).filter(|message| !message.is_empty());
            // The client may have gone, which cancels the call.
            let _ = context.peer.notify_progress(params).await;
        }
    }
}
