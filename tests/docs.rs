//! The manual's catalogues and samples agree with the code.

use indicatif::HumanBytes;
use witcell::{Bounds, ErrorCode, Limits, Quotas};

use crate::support::guests::repository;
use crate::support::{Lab, assert_says};

fn read(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

#[test]
fn every_error_code_is_listed_with_whether_to_retry() {
    let page = read("docs/errors.md");
    for code in ErrorCode::ALL {
        assert_says(&page, &format!("| `{code}` | {} |", if code.is_retryable() { "yes" } else { "no" }));
    }
    assert_eq!(page.matches("| `PLUGIN_").count(), ErrorCode::ALL.len());
}

#[test]
fn the_stated_defaults_are_the_real_ones() {
    let page = read("docs/limits.md");
    let (limits, bounds, quotas) = (Limits::default(), Bounds::default(), Quotas::default());
    let size = |bytes: u64| HumanBytes(bytes).to_string().replace(".00", "");
    let count = |count: u64| indicatif::HumanCount(count).to_string();
    for (setting, default) in [
        ("fuel", count(limits.fuel)),
        ("timeout", format!("{} s", limits.timeout.as_secs())),
        ("memory", size(limits.memory)),
        ("instances", count(bounds.instances.into())),
        ("worker_instances", count(bounds.worker_instances.into())),
        ("tenant_instances", count(bounds.tenant_instances.into())),
        ("tenant_memory", size(bounds.tenant_memory)),
        ("tenant_calls", count(bounds.tenant_calls.into())),
        ("loaded_total", size(quotas.loaded_total)),
        ("unread_frames", size(quotas.unread_frames as u64)),
        ("start_fuel", count(bounds.start_fuel)),
        ("input", size(bounds.input as u64)),
        ("output", size(bounds.output as u64)),
        ("logs", size(bounds.logs as u64)),
        ("waiting_calls", count(bounds.waiting_calls as u64)),
        ("waiting_bytes", size(bounds.waiting_bytes as u64)),
        ("handles", count(bounds.handles as u64)),
        ("finished_calls", count(bounds.finished_calls as u64)),
        ("component", size(bounds.component as u64)),
        ("stack", size(bounds.stack as u64)),
        ("kv_key", size(quotas.kv_key)),
        ("kv_value", size(quotas.kv_value)),
        ("kv_total", size(quotas.kv_total)),
        ("blob", size(quotas.blob)),
        ("blob_total", size(quotas.blob_total)),
        ("blob_count", count(quotas.blob_count)),
        ("fetch_body", size(quotas.fetch_body as u64)),
        ("fetch_redirects", count(quotas.fetch_redirects as u64)),
        ("fetch_timeout", format!("{} s", quotas.fetch_timeout.as_secs())),
        ("snapshot", size(quotas.snapshot)),
        ("publish_rate", count(quotas.publish_rate.into())),
        ("trigger_rate", count(quotas.trigger_rate.into())),
        ("workspace_timeout", format!("{} s", quotas.workspace_timeout.as_secs())),
        ("audit_rows", count(quotas.audit_rows)),
        ("workspace_records", size(quotas.workspace_records)),
        ("knowledge_total", size(quotas.knowledge_total)),
        ("skills_total", size(quotas.skills_total)),
        ("frame_rate", count(quotas.frame_rate.into())),
    ] {
        assert_says(&page, &format!("| `{setting}` | {default} |"));
    }
}

#[test]
fn the_readme_shows_the_embedding_example_as_it_is() {
    assert_says(&read("README.md"), &read("examples/embed/src/main.rs"));
}

#[test]
fn the_manual_shows_the_portable_example_as_it_is() {
    let page = read("docs/components.md");
    let shown = page.split("```").find_map(|block| block.strip_prefix("rust")).unwrap();
    assert_says(&read("examples/portable/worker/src/lib.rs"), shown);
}

#[test]
fn the_sample_manifest_is_valid() {
    let lab = Lab::cold();
    let page = read("docs/manifest.md");
    lab.write("plugin.toml", page.split("```").nth(1).unwrap().trim_start_matches("toml"));
    assert_eq!(witcell::Manifest::read(lab.path("")).unwrap().id, "com.example.notes");
}

#[test]
fn each_promise_names_tests_that_exist() {
    let page = read("docs/security.md");
    let cells = page.lines().filter_map(|line| line.strip_prefix("| ")?.split_once(" | "));
    let names = Vec::from_iter(cells.flat_map(|(_, tests)| tests.split('`').skip(1).step_by(2)));
    assert!(names.contains(&"a_crash_names_its_cause_and_drops_the_instance"), "the table was not read: {names:?}");
    let list = crate::support::run(std::process::Command::new(std::env::current_exe().unwrap()).arg("--list")).stdout;
    // A unit test is named with its file.
    let is_in_file = |(file, test): (&str, &str)| read(file).contains(&format!("fn {test}()"));
    let exists = |name: &str| {
        list.contains(&format!("::{name}:"))
            || repository().join(name).is_file()
            || name.split_once("::").is_some_and(is_in_file)
    };
    assert_eq!(Vec::from_iter(names.iter().filter(|name| !exists(name))), [&""; 0]);
}
