//! One call whose updates a language reads: it makes the call through this, and asks for the `next` while that runs.

use parking_lot::Mutex;
use serde::Deserialize;
use witcell::{Feed, Follow, Outcome, Receipt, Result, Session, Update, Updates};

use crate::task::{Data, Reply, Task};
use crate::values::{Source, read};

pub(super) struct Followed {
    pub session: Session,
    /// Until the call is made.
    pub feed: Mutex<Option<Feed>>,
    updates: tokio::sync::Mutex<Updates>,
}

impl Followed {
    pub fn new(session: Session, params: impl Source) -> Result<Self> {
        #[derive(Deserialize)]
        struct Params {
            names: Vec<String>,
        }
        let (feed, updates) = Follow::named(read::<Params>(params)?.names.iter().map(String::as_str))?.channel();
        Ok(Self { session, feed: Mutex::new(Some(feed)), updates: updates.into() })
    }

    /// An item comes like a call's output, which keeps its types. Any other update is data, and `null` is the end.
    pub fn next(self: std::sync::Arc<Self>) -> Task {
        Task::reply(async move {
            match self.updates.lock().await.next().await {
                Some(Update::Item(item)) => Reply::Call(Outcome { result: Ok(item), receipt: Receipt::default() }),
                other => Reply::Request(Ok(Data::of(other))),
            }
        })
    }
}
