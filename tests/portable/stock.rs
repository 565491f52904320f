//! One component on Witcell and on stock wasmtime, and the standard WIT as wasmtime's crates publish it.

use std::path::PathBuf;
use std::process::Command;

use http_body_util::{BodyExt, Empty};
use serde_json::{Value, json};
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Engine, Store};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_config::{WasiConfig, WasiConfigVariables};
use wasmtime_wasi_http::p2::bindings::Proxy;
use wasmtime_wasi_http::p2::bindings::http::types::Scheme;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView};
use wasmtime_wasi_keyvalue::{WasiKeyValue, WasiKeyValueCtx};

use crate::support::guests::repository;
use crate::support::{Lab, run, unbase64};

struct Stock {
    table: ResourceTable,
    wasi: WasiCtx,
    http: WasiHttpCtx,
    offline: Offline,
    config: WasiConfigVariables,
    keyvalue: WasiKeyValueCtx,
}

impl WasiView for Stock {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Stock {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.offline }
    }
}

struct Offline;

type Done = Box<dyn Future<Output = Result<(), Error>> + Send>;

impl WasiHttpHooks for Offline {
    fn send_request(
        &mut self,
        _: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Done), Error>> + Send> {
        Box::new(async { Err(Error::HttpRequestDenied) })
    }
}

async fn on_stock_wasmtime(component: &[u8], path: &str) -> wasmtime::Result<Vec<u8>> {
    let engine = Engine::default();
    let mut linker = Linker::<Stock>::new(&engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    wasmtime_wasi_config::add_to_linker(&mut linker, |stock| WasiConfig::new(&stock.config))?;
    wasmtime_wasi_keyvalue::add_to_linker(&mut linker, |stock| WasiKeyValue::new(&stock.keyvalue, &mut stock.table))?;
    let (config, keyvalue) = ([("greeting", "Hi")].into_iter().collect(), WasiKeyValueCtx::builder().build());
    let (table, wasi, http) = (ResourceTable::new(), WasiCtx::builder().build(), WasiHttpCtx::new());
    let mut store = Store::new(&engine, Stock { table, wasi, http, offline: Offline, config, keyvalue });
    let proxy = Proxy::instantiate_async(&mut store, &Component::new(&engine, component)?, &linker).await?;
    let body = Empty::new().map_err(|never| -> Error { match never {} });
    let (request, (sender, response)) =
        (http::Request::get(format!("http://localhost{path}")).body(body)?, tokio::sync::oneshot::channel());
    let request = store.data_mut().http().new_incoming_request(Scheme::Http, request)?;
    let outparam = store.data_mut().http().new_response_outparam(sender)?;
    proxy.wasi_http_incoming_handler().call_handle(&mut store, request, outparam).await?;
    Ok(response.await??.into_body().collect().await?.to_bytes().into())
}

#[tokio::test]
async fn the_portable_example_runs_unchanged_here_and_on_stock_wasmtime() {
    let (lab, example) = (Lab::new(), repository().join("examples/portable"));
    run(lab.witcell().arg("build").arg(&example)).ok();
    let component = example.join("payload/workers/main.wasm");
    let mut here = lab.witcell();
    here.arg("call").arg(&component).args(["incoming_handler.handle", r#"{"path": "/tea"}"#]);
    let output = run(here.args(["--grant", "storage.kv", "--config", "greeting=Hi"])).json();
    let expected = b"Hi! This is visit 1 of /tea.\n";
    assert_eq!((&output["status"], &unbase64(&output["body"])[..]), (&json!(200), &expected[..]));
    assert_eq!(on_stock_wasmtime(&std::fs::read(component).unwrap(), "/tea").await.unwrap(), expected);
}

#[tokio::test]
async fn every_function_in_the_published_wit_is_provided() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(repository()).args(["metadata", "--format-version=1", "--filter-platform=host-tuple"]);
    let metadata: Value = run(&mut cargo).json();
    let (lab, packages) = (Lab::new(), metadata["packages"].as_array().unwrap());
    for (name, interface) in
        [("wasmtime-wasi-config", "wasi:config/store@"), ("wasmtime-wasi-keyvalue", "wasi:keyvalue/batch@")]
    {
        let manifest = &packages.iter().find(|package| package["name"] == name).unwrap()["manifest_path"];
        let mut resolve = wit_parser::Resolve::new();
        let (package, _) = resolve.push_dir(PathBuf::from(manifest.as_str().unwrap()).with_file_name("wit")).unwrap();
        let world = resolve.select_world(&[package], None).unwrap();
        let mut module = wit_component::dummy_module(&resolve, world, wit_parser::ManglingAndAbi::Standard32);
        wit_component::embed_component_metadata(&mut module, &resolve, world, wit_component::StringEncoding::UTF8)
            .unwrap();
        let plugin = lab.host().await.load_bytes(name, module).await.unwrap();
        assert!(plugin.workers()[0].imports().iter().any(|import| import.starts_with(interface)));
        assert_eq!(plugin.workers()[0].missing_imports(), [""; 0]);
    }
}
