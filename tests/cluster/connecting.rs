//! Several hosts, libpq's options for TLS, and poolers.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use witcell::ErrorCode;

use super::outages::postgres;
use crate::serve::Served;
use crate::support::stores::variable;
use crate::support::{Lab, assert_says, eventually, failed, run};

/// The commands of PostgreSQL's manual, "Creating Certificates", with a client's certificate made like the server's.
const CERTIFICATES: &str = "
    set -e
    request() { openssl req -new -nodes -text -out $1.csr -keyout $1.key -subj /CN=$2; chmod og-rwx $1.key; }
    authority='-extfile /etc/ssl/openssl.cnf -extensions v3_ca'
    sign() { openssl x509 -req -in $1.csr -text -days 2 -CA $2.crt -CAkey $2.key -CAcreateserial -out $1.crt $3; }
    openssl req -new -x509 -days 2 -nodes -text -out own.crt -keyout own.key -subj /CN=localhost
    request root root.test
    openssl x509 -req -in root.csr -text -days 2 $authority -signkey root.key -out root.crt
    request server localhost; sign server root
    request client witcell; sign client root
    request intermediate intermediate.test; sign intermediate root \"$authority\"
    request chained localhost; sign chained intermediate; cat intermediate.crt >>chained.crt";

/// Makes the server use the certificate `name` of the lab, or its first one.
async fn present(lab: &Lab, name: Option<&str>) {
    let folder = std::path::PathBuf::from(variable("SERVICES"));
    for (setting, extension) in [("ssl_cert_file", "crt"), ("ssl_key_file", "key"), ("ssl_ca_file", "root")] {
        let Some(name) = name else {
            lab.stores().sql(&format!("ALTER SYSTEM RESET {setting}"));
            continue;
        };
        let source = if extension == "root" { "root.crt".into() } else { format!("{name}.{extension}") };
        let (copy, owner) = (folder.join(&source), format!("--reference={}", folder.display()));
        fs::copy(lab.path(&source), &copy).unwrap();
        run(Command::new("chown").arg(owner).arg(&copy)).ok();
        lab.stores().sql(&format!("ALTER SYSTEM SET {setting} = '{}'", copy.display()));
    }
    postgres(&["restart", "-m", "fast"]).await;
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services"]
async fn the_certificates_of_postgresqls_manual_are_judged_as_libpq_judges_them() {
    let lab = Lab::new();
    run(lab.command("sh").args(["-c", CERTIFICATES])).ok();
    let mut verdicts = Vec::new();
    for (name, root, other) in [("own", "own", "root"), ("server", "root", "own"), ("chained", "root", "own")] {
        present(&lab, Some(name)).await;
        for (host, options, expected) in [
            ("localhost", format!("sslmode=verify-full&sslrootcert={root}.crt"), true),
            ("127.0.0.1", format!("sslmode=verify-full&sslrootcert={root}.crt"), false),
            ("127.0.0.1", format!("sslmode=verify-ca&sslrootcert={root}.crt"), true),
            ("localhost", format!("sslmode=verify-ca&sslrootcert={other}.crt"), false),
            ("localhost", format!("sslmode=require&sslrootcert={other}.crt"), false),
            ("localhost", "sslmode=require".into(), true),
            ("localhost", "sslmode=prefer".into(), true),
            ("localhost", "sslmode=allow".into(), true),
            ("localhost", "sslmode=verify-full".into(), false),
            ("localhost", "sslmode=verify-full&sslrootcert=system".into(), false),
        ] {
            let url = format!("{}?{options}", lab.stores().store.replace("localhost", host));
            let ours = run(lab.witcell().args(["list", "--store", &url]));
            let theirs = run(lab.command("psql").args([&url, "-Xc", "SELECT"]));
            let verdict = format!("{name} at {host} with {options}: {}{}", ours.stderr, theirs.stderr);
            verdicts.extend(([ours.status == 0, theirs.status == 0] != [expected; 2]).then_some(verdict));
        }
    }
    // A file of roots replaces the system's.
    let trusting = |options: &str| {
        let url = format!("{}?sslmode=verify-full&{options}", lab.stores().store);
        run(lab.witcell().args(["list", "--store", &url]).env("SSL_CERT_FILE", variable("SERVICES") + "/cert.pem"))
            .status
    };
    present(&lab, None).await;
    assert_eq!([trusting("sslrootcert=system"), trusting("sslrootcert=root.crt")], [0, 1]);
    assert_eq!(verdicts, [""; 0]);
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services"]
async fn a_client_certificate_or_pgpassword_stands_for_the_password() {
    let mut lab = Lab::new();
    let url = lab.stores().store.replace(":sesame", "");
    let list =
        |lab: &Lab, url: &str, password| run(lab.witcell().args(["list", "--store", url]).env("PGPASSWORD", password));
    list(&lab, &url, "sesame").ok();
    list(&lab, &url, "wrong").fails_saying("password authentication failed");
    list(&lab, &lab.stores().store, "wrong").ok();

    run(lab.command("sh").args(["-c", CERTIFICATES])).ok();
    let rules = format!("{}/pg/pg_hba.conf", variable("SERVICES"));
    let before = fs::read_to_string(&rules).unwrap();
    fs::write(&rules, format!("hostssl {} all all cert\n{before}", url.rsplit('/').next().unwrap())).unwrap();
    present(&lab, Some("server")).await;
    let without = format!("{url}?sslmode=verify-full&sslrootcert=root.crt");
    let with = format!("{without}&sslcert=client.crt&sslkey=client.key");
    list(&lab, &without, "").fails_saying("requires a valid client certificate");
    list(&lab, &with, "").ok();
    // The server is confined, and finds these files in the URL.
    let mut command = lab.witcell();
    command.env("WITCELL_STORE", &with);
    let served = Served::run(std::mem::replace(&mut lab, Lab::cold()), command, &[]);
    assert_eq!(served.raw("GET /healthz", "").await.status, 200);
    fs::set_permissions(served.lab.path("client.key"), fs::Permissions::from_mode(0o644)).unwrap();
    list(&served.lab, &with, "").fails_saying("others can read this key");
    fs::write(&rules, before).unwrap();
    postgres(&["reload"]).await;
    present(&served.lab, None).await;
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services"]
async fn a_silent_host_is_passed_over_after_its_connect_timeout() {
    let (lab, silent) = (Lab::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let first = format!("@{},", silent.local_addr().unwrap());
    let url = format!("{}?connect_timeout=1", lab.stores().store.replace('@', &first));
    lab.builder().store(&url).build().await.unwrap().check_ready().await.unwrap();
    let alone = format!("postgres://witcell{}/witcell?connect_timeout=1", first.trim_end_matches(','));
    let error = failed(lab.builder().store(alone).build().await.map(drop), ErrorCode::RequestFailed);
    assert_says(error.message(), "no answer within 1s");
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services, and pgbouncer"]
async fn a_pooler_is_refused_at_the_start_unless_it_keeps_sessions() {
    for (mode, size) in [("transaction", 1), ("transaction", 20), ("session", 20)] {
        let lab = Lab::new();
        let (server, port) = (url::Url::parse(&lab.stores().store).unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (mut pooled, port) = (server.clone(), { port }.local_addr().unwrap().port());
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={} user=witcell password=sesame\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = {mode}\ndefault_pool_size = {size}\n",
            server.port().unwrap()
        );
        let is_root = run(Command::new("id").arg("-u")).ok() == "0";
        let mut pooler = Command::new("/usr/sbin/pgbouncer");
        pooler.args(is_root.then_some("--user=nobody")).arg(lab.write("pgbouncer.ini", settings)).stderr(Stdio::null());
        let mut pooler = pooler.spawn().unwrap();
        eventually(async || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
        pooled.set_port(Some(port)).unwrap();
        let ran = run(lab.witcell().args(["list", "--store", pooled.as_str()]));
        pooler.kill().and(pooler.wait()).unwrap();
        match mode {
            "session" => assert_eq!(ran.status, 0, "{}", ran.stderr),
            _ => ran.fails_saying("behind a pooler in transaction mode"),
        }
    }
}
