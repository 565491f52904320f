//! Extism, through the C library that its makers publish. `benches/run` says where that and the guest are.

#![expect(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;

use crate::rig::BADGE;

type Pointer = *mut c_void;
type Callback = extern "C" fn(Pointer, *const Val, u64, *mut Val, u64, Pointer);

/// `ExtismVal`, as far as an `i64` uses it.
#[repr(C)]
struct Val {
    kind: u32,
    value: u64,
}

const I64: u32 = 1;

macro_rules! api {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        struct Api {
            $($name: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        // SAFETY: these are the signatures in `extism.h`, and the library is never unloaded.
        static API: LazyLock<Api> = LazyLock::new(|| unsafe {
            let library = Box::leak(Box::new(Library::new(setting("EXTISM_LIBRARY")).unwrap()));
            Api { $($name: *library.get(concat!("extism_", stringify!($name)).as_bytes()).unwrap(),)* }
        });
    };
}

api! {
    version() -> *const c_char;
    function_new(*const c_char, *const u32, u64, *const u32, u64, Callback, Pointer, Pointer) -> Pointer;
    current_plugin_memory(Pointer) -> *mut u8;
    current_plugin_memory_alloc(Pointer, u64) -> u64;
    compiled_plugin_new(*const u8, u64, *const Pointer, u64, bool, *mut *mut c_char) -> Pointer;
    compiled_plugin_new_with_fuel_limit(*const u8, u64, *const Pointer, u64, bool, u64, *mut *mut c_char) -> Pointer;
    plugin_new_from_compiled(Pointer, *mut *mut c_char) -> Pointer;
    plugin_call(Pointer, *const c_char, *const u8, u64) -> i32;
    plugin_output_length(Pointer) -> u64;
    plugin_output_data(Pointer) -> *const u8;
    plugin_free(Pointer) -> ();
}

fn setting(name: &str) -> String {
    std::env::var(name).expect("start this through `benches/run`")
}

extern "C" fn badge(plugin: Pointer, _: *const Val, _: u64, outputs: *mut Val, _: u64, _: Pointer) {
    // SAFETY: Extism passes the running plugin and room for one output, and has just allocated the bytes.
    unsafe {
        let offset = (API.current_plugin_memory_alloc)(plugin, BADGE.len() as u64);
        (API.current_plugin_memory)(plugin).add(offset as usize).copy_from(BADGE.as_ptr(), BADGE.len());
        outputs.write(Val { kind: I64, value: offset });
    }
}

pub fn version() -> String {
    // SAFETY: it returns a static C string.
    unsafe { CStr::from_ptr((API.version)()) }.to_string_lossy().into()
}

#[derive(Clone, Copy)]
pub struct Compiled(Pointer);

impl Compiled {
    /// `guest` is the variable that has the module's path.
    pub fn new(guest: &str, fuel: Option<u64>) -> Self {
        let (wasm, error) = (std::fs::read(setting(guest)).unwrap(), &mut null_mut());
        // SAFETY: each pointer is to as many items as its length says.
        let compiled = unsafe {
            let function = (API.function_new)(c"badge".as_ptr(), null(), 0, &I64, 1, badge, null_mut(), null_mut());
            let (bytes, size) = (wasm.as_ptr(), wasm.len() as u64);
            match fuel {
                None => (API.compiled_plugin_new)(bytes, size, &function, 1, false, error),
                Some(fuel) => (API.compiled_plugin_new_with_fuel_limit)(bytes, size, &function, 1, false, fuel, error),
            }
        };
        assert!(!compiled.is_null());
        Self(compiled)
    }

    pub fn start(self) -> Plugin {
        // SAFETY: a compiled plugin is never freed.
        let plugin = unsafe { (API.plugin_new_from_compiled)(self.0, &mut null_mut()) };
        assert!(!plugin.is_null());
        Plugin(plugin)
    }
}

pub struct Plugin(Pointer);

impl Plugin {
    /// The output is borrowed from the plugin, which spares Extism the copy that the other sides make.
    pub fn call(&mut self, name: &CStr, input: &[u8]) -> &[u8] {
        // SAFETY: the output stays until the next call, which needs this borrow back.
        unsafe {
            assert_eq!((API.plugin_call)(self.0, name.as_ptr(), input.as_ptr(), input.len() as u64), 0);
            match (API.plugin_output_length)(self.0) {
                0 => &[],
                length => std::slice::from_raw_parts((API.plugin_output_data)(self.0), length as usize),
            }
        }
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        // SAFETY: nothing else has it.
        unsafe { (API.plugin_free)(self.0) }
    }
}
