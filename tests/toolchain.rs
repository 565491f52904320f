//! The order in which `witcell build` looks for a Rust target. Scripts stand in for
//! the tools, and record how they were called.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Lab, Ran, run};

struct Machine(Lab);

impl Machine {
    /// With Rust, but with no WebAssembly target.
    fn new() -> Self {
        let machine = Self(Lab::cold());
        let manifest = "id = 'a'\nversion = '1.0.0'\n[workers.main]\ncomponent = 'payload/a.wasm'\nsource = '.'";
        machine.0.write("plugin.toml", manifest);
        machine.0.write("Cargo.toml", "");
        machine.tool("rustc", r#"if [ "$2" = host-tuple ]; then echo host; else echo "$HOME/targets/$4"; fi"#);
        machine
            .tool("cargo", r#"for last; do :; done; echo "cargo $last ${RUSTC##*/prefix/}" >> "$HOME/calls"; exit 1"#);
        machine
    }

    fn tool(&self, name: &str, script: &str) {
        let path = self.0.write(&format!("bin/{name}"), format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn with_rustup(self, works: bool) -> Self {
        let add = if works { r#"mkdir -p "$HOME/targets/$3/std""# } else { "echo offline >&2; exit 1" };
        self.tool("rustup", &format!(r#"echo "rustup $*" >> "$HOME/calls"; {add}"#));
        self
    }

    fn with_micromamba(self) -> Self {
        let create = r#"while [ "$1" != --prefix ]; do shift; done; mkdir -p "$2/bin"; touch "$2/bin/rustc""#;
        self.tool("micromamba", &format!(r#"echo micromamba >> "$HOME/calls"; {create}"#));
        self
    }

    /// Returns the run, and the tools that it called.
    fn build(&self, route: &str) -> (Ran, Vec<String>) {
        let calls = self.0.write("calls", "");
        let mut command = self.0.witcell();
        command.arg("build").env_clear().env("HOME", self.0.path("")).env("PATH", self.0.path("bin"));
        let ran = run(command.env("WITCELL_RUST_TOOLCHAIN", route));
        (ran, fs::read_to_string(calls).unwrap().lines().map(|line| line.trim().into()).collect())
    }
}

#[test]
fn rustup_adds_the_target_once() {
    let machine = Machine::new().with_rustup(true).with_micromamba();
    assert_eq!(machine.build("").1, ["rustup target add wasm32-wasip2", "cargo wasm32-wasip2"]);
    assert_eq!(machine.build("").1, ["cargo wasm32-wasip2"]);
}

#[test]
fn conda_forge_steps_in_and_is_cached_until_a_target_is_installed() {
    let machine = Machine::new().with_rustup(false).with_micromamba();
    let cargo = "cargo wasm32-unknown-unknown bin/rustc";
    assert_eq!(machine.build("").1, ["rustup target add wasm32-wasip2", "micromamba", cargo]);
    assert_eq!(machine.build("").1, [cargo]);
    machine.0.write("targets/wasm32-unknown-unknown/std", "");
    assert_eq!(machine.build("").1, ["cargo wasm32-unknown-unknown"]);
}

#[test]
fn the_variable_picks_a_route_outright() {
    let machine = Machine::new().with_rustup(true).with_micromamba();
    assert_eq!(machine.build("conda-forge").1, ["micromamba", "cargo wasm32-unknown-unknown bin/rustc"]);
    assert_eq!(machine.build("wasm32-wasip2").1, ["cargo wasm32-wasip2"]);
    machine.build("nightly").0.fails_saying("rustup or conda-forge");
}

#[test]
fn with_no_route_the_error_gives_the_command() {
    let (ran, _) = Machine::new().with_rustup(false).build("");
    ran.fails_saying("Run `rustup target add wasm32-wasip2`");
    ran.fails_saying("rustup failed: offline");
}

#[test]
fn a_mistake_in_wit_is_reported_at_its_own_line() {
    for (line, problem, tools) in
        [("export a: func() -> strng;", "`strng` does not exist", 0), ("import a:b/c;", "package 'a:b' not found", 1)]
    {
        let machine = Machine::new();
        machine.0.write("targets/wasm32-wasip2/std", "");
        machine.0.write("wit/world.wit", format!("package x:y;\r\nworld w {{\r\n  {line}\r\n}}\r\n"));
        let (ran, calls) = machine.build("");
        ran.fails_saying(problem);
        ran.fails_saying("wit/world.wit:3:");
        assert_eq!(calls.len(), tools);
    }
}
