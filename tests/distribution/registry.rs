//! Debian's `docker-registry` on loopback, with `oras` as the other side.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::{Lab, Ran, assert_says, base64, eventually, run, wat};

/// The user `author`, with the password `secret`.
const HTPASSWD: &str = "author:$2b$04$fR6IXXJdU6U0/H3XiutRweX1ICx8mIbds2XTSJMwg62xnPcb8HbYG";

struct Registry {
    lab: Lab,
    process: Child,
    address: String,
}

impl Registry {
    async fn start() -> Self {
        let (lab, address) =
            (Lab::local(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string());
        let auth = json!({ "htpasswd": { "realm": "test", "path": lab.write("htpasswd", HTPASSWD) } });
        let storage = json!({ "filesystem": { "rootdirectory": lab.path("registry") } });
        let config = lab.write(
            "registry.yaml",
            json!({ "version": "0.1", "http": { "addr": address }, "storage": storage, "auth": auth }).to_string(),
        );
        let mut command = lab.command("docker-registry");
        let process = command.arg("serve").arg(config).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually(async || TcpStream::connect(&address).is_ok()).await;
        Self { lab, process, address }
    }

    fn sign_in(&self, password: &str) {
        self.lab.write(
            "docker/config.json",
            json!({ "auths": { &self.address: { "auth": base64(format!("author:{password}")) } } }).to_string(),
        );
    }

    /// `@` stands for the registry's address at the start of a reference.
    fn run(&self, program: &str, line: &str) -> Ran {
        let (line, mut command) = (line.replace("@/", &format!("{}/", self.address)), self.lab.command(program));
        run(command.args(line.split(' ')).env("DOCKER_CONFIG", self.lab.path("docker")))
    }

    fn witcell(&self, line: &str) -> Ran {
        self.run(crate::support::guests::WITCELL, line)
    }

    fn oras(&self, line: &str) -> Ran {
        self.run("oras", &format!("{line} --plain-http"))
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

#[tokio::test]
#[ignore = "needs docker-registry and oras"]
async fn a_signed_package_travels_through_a_registry() {
    let registry = Registry::start().await;
    let Registry { lab, .. } = &registry;
    lab.plugin(&wat("counter"), "");
    let signer = registry.witcell("keygen key.pem").ok().to_owned();
    registry.witcell("pack plugin-0 --sign key.pem -o a.witcell").ok();
    registry.witcell("push a.witcell oci://@/acme/a:1").fails_saying("wants credentials");
    registry.sign_in("wrong");
    registry.witcell("install -y oci://@/acme/a:1").fails_saying("refuses the stored credentials");
    registry.sign_in("secret");
    registry.witcell("install -y oci://@/acme/a:1").fails_saying("no such repository, tag or digest");

    let pushed = registry.witcell("push a.witcell oci://@/acme/a:1").ok().to_owned();
    assert_eq!(pushed.split_once('@').unwrap().1, registry.oras("resolve @/acme/a:1").ok());
    assert_eq!(registry.witcell("push plugin-0 oci://@/acme/a:again --sign key.pem").ok(), pushed);
    registry.oras("pull @/acme/a:1 -o pulled").ok();
    assert_eq!(fs::read(lab.path("pulled/test.plugin.witcell")).unwrap(), fs::read(lab.path("a.witcell")).unwrap());
    assert_says(registry.witcell(&format!("install -y {pushed} --signer {signer}")).ok(), "test.plugin 1.0.0");
    registry.oras("push @/acme/by-oras:1 a.witcell").ok();
    registry.witcell("install -y --upgrade oci://@/acme/by-oras:1").ok();
}

#[tokio::test]
#[ignore = "needs docker-registry and oras"]
async fn a_bare_component_travels_in_the_cncf_layout() {
    let registry = Registry::start().await;
    let component = fs::read(crate::support::guests::rust("portable")).unwrap();
    registry.lab.write("things.wasm", &component);
    registry.sign_in("secret");
    registry.witcell("push things.wasm oci://@/acme/things:0.3.0").ok();
    let (manifest, config) = (
        registry.oras("manifest fetch @/acme/things:0.3.0").json(),
        registry.oras("manifest fetch-config @/acme/things:0.3.0").json(),
    );
    assert_eq!(
        [
            &manifest["mediaType"],
            &manifest["config"]["mediaType"],
            &manifest["layers"][0]["mediaType"],
            &config["architecture"],
            &config["os"]
        ],
        [
            "application/vnd.oci.image.manifest.v1+json",
            "application/vnd.wasm.config.v0+json",
            "application/wasm",
            "wasm",
            "wasip2"
        ]
    );
    assert_eq!(config["layerDigests"], json!([manifest["layers"][0]["digest"]]));
    assert!(config["component"]["exports"].as_array().unwrap().contains(&json!("test:portable/things")), "{config}");
    registry.oras("pull @/acme/things:0.3.0 -o pulled").ok();
    assert!(fs::read(registry.lab.path("pulled/things.wasm")).unwrap() == component);

    registry.lab.write("config.json", config.to_string());
    registry.oras("push @/other/things:0.4.0 --config config.json:application/vnd.wasm.config.v0+json things.wasm:application/wasm").ok();
    assert_says(
        registry.witcell("install oci://@/other/things:0.4.0 --grant storage.kv --config a=b").ok(),
        "things 0.4.0",
    );
    assert_eq!(registry.witcell("call things stores.config").ok(), r#"[["a","b"]]"#);
}
