//! The host's window, and events for the host.

use url::Url;
use witcell_core::web::is_web_url;
use witcell_core::wire::{check_length, parse_json};
use witcell_core::{Context, Error, ErrorCode, Result, invalid_request};

use crate::session::shell_of;
use crate::shell::Notice;

/// The bytes of a title, of a window or a dialog.
pub const MAX_TITLE: usize = 1024;
pub(crate) const OPEN_EXTERNAL: &str = "ui.open_external";
const MAX_TEXT: usize = 8192;
const MAX_EVENT_NAME: usize = 128;
const MAX_PAYLOAD: usize = 64 << 10;

pub(crate) struct Window(Context);

impl Window {
    pub fn open(ctx: &Context) -> Result<Self> {
        ctx.check_open()?;
        Ok(Self(ctx.clone()))
    }

    pub async fn set_title(&self, title: String) -> Result<()> {
        check_length("a title", &title, MAX_TITLE)?;
        shell_of(&self.0).notify(Notice::Title { title: title.clone() }).await?;
        self.0.set_title(title);
        Ok(())
    }

    pub async fn set_dirty(&self, dirty: bool) -> Result<()> {
        shell_of(&self.0).notify(Notice::Dirty { dirty }).await
    }

    pub async fn request_placement(&self, placement: &str) -> Result<()> {
        let placement = placement.parse()?;
        self.0.check_placement(placement)?;
        shell_of(&self.0).notify(Notice::Placement { placement }).await?;
        self.0.place(placement, true);
        Ok(())
    }

    /// A long message is cut, since refusing it would lose the report.
    pub async fn report_crash(&self, mut message: String) -> Result<()> {
        message.truncate(message.floor_char_boundary(MAX_TEXT));
        shell_of(&self.0).notify(Notice::Crash { message }).await
    }

    /// `claimed` is the plugin's own word that the user has clicked. It is needed, and never enough.
    pub async fn open_external(&self, url: &str, claimed: bool) -> Result<()> {
        self.0.require(OPEN_EXTERNAL)?;
        let refusal = |problem: &str| Error::new(ErrorCode::ExternalOpenFailed, problem);
        let url = Some(url).filter(|url| url.len() <= MAX_TEXT).and_then(|url| Url::parse(url).ok());
        let url = url.filter(is_web_url);
        let url = url.ok_or_else(|| refusal("only an http or https link without a user name can be opened"))?;
        if !claimed || !shell_of(&self.0).take_user_activation() {
            return Err(refusal("a link can be opened only right after the user has clicked"));
        }
        shell_of(&self.0).open_external(url.as_str()).await.map_err(|cause| refusal(cause.message()))
    }

    pub async fn emit(&self, name: String, payload: &str) -> Result<()> {
        if !(1..=MAX_EVENT_NAME).contains(&name.len()) {
            return Err(invalid_request(format!("an event's name has 1 to {MAX_EVENT_NAME} bytes")));
        }
        check_length("an event's payload", payload, MAX_PAYLOAD)?;
        shell_of(&self.0).notify(Notice::Event { name, payload: parse_json(payload)? }).await
    }

    pub fn close(&self) {
        self.0.close_for_plugin();
    }
}
