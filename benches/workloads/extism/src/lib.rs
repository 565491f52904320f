//! The workloads as an Extism plugin.

use extism_pdk::{FnResult, plugin_fn};

#[plugin_fn]
pub fn markdown(input: Vec<u8>) -> FnResult<Vec<u8>> {
    Ok(work::markdown(&input))
}

#[plugin_fn]
pub fn search(input: Vec<u8>) -> FnResult<Vec<u8>> {
    Ok(work::search(&input))
}

#[plugin_fn]
pub fn compress(input: Vec<u8>) -> FnResult<Vec<u8>> {
    Ok(work::compress(&input))
}

#[plugin_fn]
pub fn hash(input: Vec<u8>) -> FnResult<Vec<u8>> {
    Ok(work::hash(&input))
}

#[plugin_fn]
pub fn resize(input: Vec<u8>) -> FnResult<Vec<u8>> {
    Ok(work::resize(&input))
}

#[plugin_fn]
pub fn render(input: Vec<u8>) -> FnResult<Vec<u8>> {
    Ok(work::render(&input))
}
