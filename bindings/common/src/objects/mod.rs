//! Hosts, plugins and sessions, as a language holds them.

mod followed;
mod host;
mod operating;
mod plugin;
mod session;
mod shell;

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use witcell::{Error, ErrorCode, Host, Plugin, Result, Session};

use self::followed::Followed;
use self::shell::Application;
use crate::inbox::Inbox;
use crate::process::{Local, context};
use crate::question::Question;
use crate::route::Mailbox;
use crate::settings::{self, CallOptions};
use crate::task::{Call, Data, Task};
use crate::values::{Reader, Source};

/// A host, a plugin, a session or a followed call.
pub struct Handle(Local<Mutex<Option<Object>>>);

#[derive(Clone)]
enum Object {
    /// With the mailbox for the questions of no task.
    Host(Host, Arc<Mailbox>),
    /// With the session that its own calls belong to.
    Plugin(Plugin, Session, Arc<Mailbox>),
    Session(Session, Arc<Application>),
    Followed(Arc<Followed>),
}

impl Object {
    fn with(self, value: impl Serialize) -> Data {
        Data { opened: Some(Box::new(self)), ..Data::of(value) }
    }
}

fn unknown(method: &str) -> Error {
    Error::new(ErrorCode::InvalidRequest, format!("there is no method `{method}`"))
}

fn closed() -> Error {
    Error::new(ErrorCode::InvalidRequest, "it has been closed")
}

/// A request that has been carried out already.
fn done(data: Data) -> Task {
    Task::request(async { Ok(data) })
}

impl Handle {
    /// Opens a host. `background` gets the questions that belong to no task.
    pub fn open(settings: impl Source, background: &Inbox) -> Result<Task> {
        let (builder, background) = (settings::host(settings)?, background.0.clone());
        Ok(Task::request(async { Ok(Object::Host(builder.build().await?, background).with(())) }))
    }

    /// For [`Data::opened`].
    pub fn of(opened: Box<dyn Any + Send>) -> Self {
        Self(Local::new(Mutex::new(opened.downcast().ok().map(|object| *object))))
    }

    /// Any method but a call. `params` is a map.
    pub fn request(&self, method: &str, params: impl Source) -> Result<Task> {
        let (object, _context) = (self.0.get()?.lock().clone().ok_or_else(closed)?, context());
        match object {
            Object::Plugin(_, session, _) | Object::Session(session, _) if method == "follow" => {
                Ok(done(Object::Followed(Arc::new(Followed::new(session, params)?)).with(())))
            }
            Object::Followed(followed) => Ok(followed.next()),
            Object::Host(host, _) if let Some(method) = method.strip_prefix("operator.") => {
                operating::request(host, method, params)
            }
            Object::Host(host, background) => host::request(host, background, method, params),
            Object::Plugin(plugin, _, background) => plugin::request(&plugin, background, method, params),
            Object::Session(session, application) => session::request(session, &application, method, params),
        }
    }

    /// Checks the input and lays it out. `within` is the question whose host function makes the call.
    pub fn call<S: Source>(
        &self,
        operation: String,
        input: S,
        options: Option<S>,
        within: Option<&Question>,
    ) -> Result<Task> {
        let (session, feed) = match &*self.0.get()?.lock() {
            Some(Object::Plugin(_, session, _) | Object::Session(session, _)) => (session.clone(), None),
            Some(Object::Followed(followed)) => (followed.session.clone(), followed.feed.lock().take()),
            _ => return Err(closed()),
        };
        let options = CallOptions::read(options)?;
        let input = options.apply(session.call(&operation)).input(Reader::new(input))?;
        Ok(Task::call(Call { session, operation, input, options, feed, within: within.and_then(Question::request) }))
    }

    /// Lets go of it now, and cancels its calls.
    pub fn close(&self) {
        let (object, _context) = (self.0.get().ok().and_then(|object| object.lock().take()), context());
        if let Some(Object::Plugin(_, session, _) | Object::Session(session, _)) = object {
            session.close();
        }
    }
}
