//! A typed client, written by `witcell bindings`. Write it again after the WIT has changed.

#![allow(dead_code, non_camel_case_types, non_snake_case, clippy::all)]

use witcell::wasmtime::component::{ComponentType, Lift, Lower};
use witcell::{Call, Outcome, Payload, Session, wasmtime};

#[derive(Clone, Debug, PartialEq, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Json {
    #[component(name = "json-text")]
    pub json_text: String,
}

impl Payload for Json {
    fn size(&self) -> usize {
        self.json_text.size()
    }
}

#[derive(Clone, Debug, PartialEq, ComponentType, Lift, Lower)]
#[component(record)]
pub struct LineItem {
    #[component(name = "unit-price")]
    pub unit_price: u32,
    #[component(name = "label")]
    pub label: String,
    #[component(name = "note")]
    pub note: Option<String>,
}

impl Payload for LineItem {
    fn size(&self) -> usize {
        self.unit_price.size() + self.label.size() + self.note.size()
    }
}

#[derive(Clone, Debug, PartialEq, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Order {
    #[component(name = "items")]
    pub items: Vec<LineItem>,
    #[component(name = "attachment")]
    pub attachment: Vec<u8>,
}

impl Payload for Order {
    fn size(&self) -> usize {
        self.items.size() + self.attachment.size()
    }
}

#[derive(Clone, Debug, PartialEq, ComponentType, Lift, Lower)]
#[derive(Copy)]
#[component(enum)]
#[repr(u8)]
pub enum Color {
    #[component(name = "red")]
    Red,
    #[component(name = "dark-blue")]
    DarkBlue,
}

impl Payload for Color {
    fn size(&self) -> usize {
        4
    }
}

#[derive(Clone, Debug, PartialEq, ComponentType, Lift, Lower)]
#[component(variant)]
pub enum Shape {
    #[component(name = "empty")]
    Empty,
    #[component(name = "circle")]
    Circle(f64),
    #[component(name = "line-to")]
    LineTo((i32, i32,)),
}

impl Payload for Shape {
    fn size(&self) -> usize {
        match self { Self::Circle(value) => 4 + value.size(), Self::LineTo(value) => 4 + value.size(), _ => 4 }
    }
}

wasmtime::component::flags! { Access {
    #[component(name = "read")]
    const READ;
    #[component(name = "write-back")]
    const WRITE_BACK;
} }

impl Payload for Access {
    fn size(&self) -> usize {
        4
    }
}

pub struct Client<'a> {
    session: &'a Session,
    options: fn(Call<'a>) -> Call<'a>,
}

impl<'a> Client<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self { session, options: |call| call }
    }

    /// Gives each call options, as in `|call| call.fuel(1000)`.
    pub fn with(self, options: fn(Call<'a>) -> Call<'a>) -> Self {
        Self { options, ..self }
    }

    fn call(&self, operation: &'a str) -> Call<'a> {
        (self.options)(self.session.call(operation))
    }

    pub async fn top_level(&self) -> Outcome<u32> {
        let Outcome { result, receipt } = self.call("top_level").typed(()).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_bool(&self, value: bool) -> Outcome<bool> {
        let Outcome { result, receipt } = self.call("echo.of_bool").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_u8(&self, value: u8) -> Outcome<u8> {
        let Outcome { result, receipt } = self.call("echo.of_u8").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_u16(&self, value: u16) -> Outcome<u16> {
        let Outcome { result, receipt } = self.call("echo.of_u16").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_u32(&self, value: u32) -> Outcome<u32> {
        let Outcome { result, receipt } = self.call("echo.of_u32").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_u64(&self, value: u64) -> Outcome<u64> {
        let Outcome { result, receipt } = self.call("echo.of_u64").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_s8(&self, value: i8) -> Outcome<i8> {
        let Outcome { result, receipt } = self.call("echo.of_s8").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_s16(&self, value: i16) -> Outcome<i16> {
        let Outcome { result, receipt } = self.call("echo.of_s16").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_s32(&self, value: i32) -> Outcome<i32> {
        let Outcome { result, receipt } = self.call("echo.of_s32").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_s64(&self, value: i64) -> Outcome<i64> {
        let Outcome { result, receipt } = self.call("echo.of_s64").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_f32(&self, value: f32) -> Outcome<f32> {
        let Outcome { result, receipt } = self.call("echo.of_f32").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_f64(&self, value: f64) -> Outcome<f64> {
        let Outcome { result, receipt } = self.call("echo.of_f64").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_char(&self, value: char) -> Outcome<char> {
        let Outcome { result, receipt } = self.call("echo.of_char").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_string(&self, value: String) -> Outcome<String> {
        let Outcome { result, receipt } = self.call("echo.of_string").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_bytes(&self, value: Vec<u8>) -> Outcome<Vec<u8>> {
        let Outcome { result, receipt } = self.call("echo.of_bytes").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_tuple(&self, value: (String, u8,)) -> Outcome<(String, u8,)> {
        let Outcome { result, receipt } = self.call("echo.of_tuple").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_item(&self, value: LineItem) -> Outcome<LineItem> {
        let Outcome { result, receipt } = self.call("echo.of_item").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_order(&self, value: Order) -> Outcome<Order> {
        let Outcome { result, receipt } = self.call("echo.of_order").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_json(&self, value: Json) -> Outcome<Json> {
        let Outcome { result, receipt } = self.call("echo.of_json").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_enum(&self, value: Color) -> Outcome<Color> {
        let Outcome { result, receipt } = self.call("echo.of_enum").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_variant(&self, value: Shape) -> Outcome<Shape> {
        let Outcome { result, receipt } = self.call("echo.of_variant").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_flags(&self, value: Access) -> Outcome<Access> {
        let Outcome { result, receipt } = self.call("echo.of_flags").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_option(&self, value: Option<u8>) -> Outcome<Option<u8>> {
        let Outcome { result, receipt } = self.call("echo.of_option").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_options(&self, value: Option<Option<u8>>) -> Outcome<Option<Option<u8>>> {
        let Outcome { result, receipt } = self.call("echo.of_options").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_results(&self, value: Vec<Result<u8, ()>>) -> Outcome<Vec<Result<u8, ()>>> {
        let Outcome { result, receipt } = self.call("echo.of_results").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn echo_of_result(&self, value: Result<u8, LineItem>) -> Outcome<Result<u8, LineItem>> {
        let Outcome { result, receipt } = self.call("echo.of_result").typed((value,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn plain_nothing(&self) -> Outcome<()> {
        let Outcome { result, receipt } = self.call("plain.nothing").typed(()).await;
        Outcome { result: result.map(|()| ()), receipt }
    }

    pub async fn plain_encode(&self, text: String) -> Outcome<Vec<u8>> {
        let Outcome { result, receipt } = self.call("plain.encode").typed((text,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn plain_decode(&self, bytes: Vec<u8>) -> Outcome<Result<String, String>> {
        let Outcome { result, receipt } = self.call("plain.decode").typed((bytes,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn plain_reverse(&self, bytes: Vec<u8>) -> Outcome<Result<Vec<u8>, String>> {
        let Outcome { result, receipt } = self.call("plain.reverse").typed((bytes,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn plain_repeat(&self, text: String, how_often: u32) -> Outcome<String> {
        let Outcome { result, receipt } = self.call("plain.repeat").typed((text,how_often,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    pub async fn plain_as_json(&self, text: String) -> Outcome<Json> {
        let Outcome { result, receipt } = self.call("plain.as_json").typed((text,)).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }

    // "handles.counter.drop" has more parameters or other types than a typed call takes. Call it by name.

    // "handles.counter.new" has more parameters or other types than a typed call takes. Call it by name.

    pub async fn handles_count(&self) -> Outcome<u32> {
        let Outcome { result, receipt } = self.call("handles.count").typed(()).await;
        Outcome { result: result.map(|(value,)| value), receipt }
    }
}
