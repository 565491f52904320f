//! Returns its arguments, for testing the value mapping.

use exports::test::values::echo::{self, Access, Color, Json, LineItem, Order, Shape};
use exports::test::values::{handles, plain};

witcell_guest::worker!(Values);

struct Values;

macro_rules! echoes {
    ($($name:ident: $ty:ty;)*) => {$(
        fn $name(value: $ty) -> $ty {
            value
        }
    )*};
}

impl echo::Guest for Values {
    echoes! {
        of_bool: bool;
        of_u8: u8;
        of_u16: u16;
        of_u32: u32;
        of_u64: u64;
        of_s8: i8;
        of_s16: i16;
        of_s32: i32;
        of_s64: i64;
        of_f32: f32;
        of_f64: f64;
        of_char: char;
        of_string: String;
        of_bytes: Vec<u8>;
        of_tuple: (String, u8);
        of_item: LineItem;
        of_order: Order;
        of_json: Json;
        of_enum: Color;
        of_variant: Shape;
        of_flags: Access;
        of_option: Option<u8>;
        of_options: Option<Option<u8>>;
        of_results: Vec<Result<u8, ()>>;
        of_result: Result<u8, LineItem>;
    }
}

impl plain::Guest for Values {
    fn nothing() {}

    fn encode(text: String) -> Vec<u8> {
        text.into()
    }

    fn decode(bytes: Vec<u8>) -> Result<String, String> {
        String::from_utf8(bytes).map_err(|_| "not UTF-8".into())
    }

    fn reverse(bytes: Vec<u8>) -> Result<Vec<u8>, String> {
        Ok(bytes.into_iter().rev().collect())
    }

    fn repeat(text: String, how_often: u32) -> String {
        text.repeat(how_often as usize)
    }

    fn as_json(json_text: String) -> Json {
        Json { json_text }
    }
}

impl handles::Guest for Values {
    type Counter = Self;

    fn count() -> u32 {
        0
    }
}

impl handles::GuestCounter for Values {
    fn new() -> Self {
        Self
    }
}

impl Guest for Values {
    fn top_level() -> u32 {
        7
    }
}
