//! The host's window, and events for the host.

use url::Url;

use super::check_length;
use super::net::is_web_url;
use crate::permission::OPEN_EXTERNAL;
use crate::session::{Ctx, Ending};
use crate::{Error, ErrorCode, Notice, Result, invalid_request};

pub(super) const MAX_TITLE: usize = 1024;
const MAX_TEXT: usize = 8192;
const MAX_EVENT_NAME: usize = 128;
const MAX_PAYLOAD: usize = 64 << 10;

pub(crate) struct Ui(Ctx);

impl Ui {
    pub fn open(ctx: &Ctx) -> Result<Self> {
        ctx.check_open()?;
        Ok(Self(ctx.clone()))
    }

    pub async fn set_title(&self, title: String) -> Result<()> {
        check_length("a title", &title, MAX_TITLE)?;
        self.0.shell.notify(Notice::Title { title: title.clone() }).await?;
        self.0.view.lock().title = Some(title).filter(|title| !title.is_empty());
        Ok(())
    }

    pub async fn set_dirty(&self, dirty: bool) -> Result<()> {
        self.0.shell.notify(Notice::Dirty { dirty }).await
    }

    pub async fn request_placement(&self, placement: &str) -> Result<()> {
        let placement = placement.parse()?;
        self.0.check_placement(placement)?;
        self.0.shell.notify(Notice::Placement { placement }).await?;
        self.0.place(placement, true);
        Ok(())
    }

    /// A long message is cut, since refusing it would lose the report.
    pub async fn report_crash(&self, mut message: String) -> Result<()> {
        message.truncate(message.floor_char_boundary(MAX_TEXT));
        self.0.shell.notify(Notice::Crash { message }).await
    }

    /// `claimed` is the plugin's own word that the user has clicked. It is needed, and never enough.
    pub async fn open_external(&self, url: &str, claimed: bool) -> Result<()> {
        self.0.require(OPEN_EXTERNAL)?;
        let refusal = |problem: &str| Error::new(ErrorCode::ExternalOpenFailed, problem);
        let url = Some(url).filter(|url| url.len() <= MAX_TEXT).and_then(|url| Url::parse(url).ok());
        let url = url.filter(is_web_url);
        let url = url.ok_or_else(|| refusal("only an http or https link without a user name can be opened"))?;
        if !claimed || !self.0.shell.take_user_activation() {
            return Err(refusal("a link can be opened only right after the user has clicked"));
        }
        self.0.shell.open_external(url.as_str()).await.map_err(|cause| refusal(cause.message()))
    }

    pub async fn emit(&self, name: String, payload: &str) -> Result<()> {
        if !(1..=MAX_EVENT_NAME).contains(&name.len()) {
            return Err(invalid_request(format!("an event's name has 1 to {MAX_EVENT_NAME} bytes")));
        }
        check_length("an event's payload", payload, MAX_PAYLOAD)?;
        self.0.shell.notify(Notice::Event { name, payload: super::json(payload)? }).await
    }

    pub fn close(&self) {
        self.0.close(Ending::ClosedByPlugin);
    }
}
