//! The doors to the shell: WIT imports and frame methods.

use witcell_core::{Capability, Context, Error, JsonText, Permission, Receipt, Registry, anyone, method};

use super::bindings::{events, ui};
use crate::client::{ClientShell, GivenFile};
use crate::session::{client_shell, shell_of};
use crate::shell::Notice;
use crate::window::{OPEN_EXTERNAL, Window};

/// The capability.
pub struct Ui;

#[async_trait::async_trait]
impl Capability for Ui {
    fn register(&self, registry: &mut Registry) {
        registry.permission(Permission::new(OPEN_EXTERNAL, "open a link when you click").guarding("witcell:host/ui"));
        register_imports(registry);
        register_methods(registry);
    }

    async fn event_handled(&self, ctx: &Context, event: &str, error: Option<&Error>, receipt: &Receipt) -> bool {
        let notice = Notice::Handled { event: event.into(), error: error.cloned(), receipt: receipt.clone() };
        shell_of(ctx).notify(notice).await.is_ok()
    }

    fn session_closed(&self, ctx: &Context) {
        shell_of(ctx).closed();
    }
}

fn register_imports(registry: &mut Registry) {
    // Fuel does not protect a user's window, so these count against the session's rate as frames do.
    let open = |ctx: &Context| ctx.pace().and_then(|()| Window::open(ctx));
    registry.guarded_func(ui::SET_TITLE, open, |window, (title,)| async move { window.set_title(title).await });
    registry.guarded_func(ui::SET_DIRTY, open, |window, (dirty,)| async move { window.set_dirty(dirty).await });
    registry.guarded_func(ui::REQUEST_PLACEMENT, open, |window, (placement,)| async move {
        window.request_placement(&placement).await
    });
    registry.guarded_func(
        ui::REPORT_CRASH,
        open,
        |window, (message,)| async move { window.report_crash(message).await },
    );
    // A worker sees no clicks, so only the shell's word counts.
    registry.guarded_func(
        ui::OPEN_EXTERNAL,
        open,
        |window, (url,)| async move { window.open_external(&url, true).await },
    );
    registry.guarded_func(ui::CLOSE, open, |window, ()| async move {
        window.close();
        Ok(())
    });
    registry.guarded_func(events::EMIT, open, |window, (name, payload)| async move {
        window.emit(name, &payload.text).await
    });
}

fn register_methods(registry: &mut Registry) {
    let open = Window::open;
    registry.method("ui.set_title", method!(window = open, |title: String| window.set_title(title).await?));
    registry.method("ui.set_dirty", method!(window = open, |dirty: bool| window.set_dirty(dirty).await?));
    registry.method(
        "ui.request_placement",
        method!(window = open, |placement: String| window.request_placement(&placement).await?),
    );
    registry.method("ui.report_crash", method!(window = open, |message: String| window.report_crash(message).await?));
    registry.method(
        "ui.open_external",
        method!(window = open, |url: String, user_activated: Option<bool>| {
            window.open_external(&url, user_activated == Some(true)).await?
        }),
    );
    registry.method("ui.close", method!(window = open, || window.close()));
    registry.method(
        "events.emit",
        method!(window = open, |name: String, payload: Option<JsonText>| {
            window.emit(name, payload.as_ref().map_or("null", JsonText::as_str)).await?
        }),
    );

    registry.method("control.activate", method!(ctx = anyone, || trusted(&ctx).activate()));
    registry.method(
        "control.answer_dialog",
        method!(ctx = anyone, |dialog_id: String, file: Option<GivenFile>| trusted(&ctx).answer(&dialog_id, file)?),
    );
}

fn trusted(ctx: &Context) -> &ClientShell {
    client_shell(ctx).expect("only a trusted client can send control frames")
}
