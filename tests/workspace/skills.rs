//! The local workspace's skills.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Office, column, says};
use crate::support::Lab;

fn shelf(lab: &Lab) -> PathBuf {
    fs::read_dir(lab.home().join("skills")).unwrap().next().unwrap().unwrap().path()
}

fn write(path: &str, content: &str) -> Value {
    json!({ "skill_name": "茶", "path": path, "content": content, "base_revision": null })
}

#[tokio::test]
async fn a_skill_is_a_folder_of_files() {
    let lab = Lab::local();
    let (office, skill) = (Office::new(&lab).await, json!({ "skill_name": "茶" }));
    let data = json!({ "name": "茶", "description": "a\"\n---\nname: b", "instructions": "---\nBoil.\n" });
    let created = office.ok("skill.create", json!({ "data": data })).await;
    assert_eq!(
        json!([created["description"], created["instructions"]]),
        json!([data["description"], data["instructions"]])
    );
    office.fails("skill.create", json!({ "data": data }), "application_error").await;

    let mut based = write("notes/注.md", "80 °C");
    based["base_revision"] = created["revision"].clone();
    let revision = office.ok("skill.file.write", based.clone()).await["revision"].take();
    assert_eq!(
        office.fails("skill.file.write", based, "application_error").await["details"],
        json!({ "reason": "conflict", "revision": revision })
    );
    assert_eq!(fs::read_to_string(shelf(&lab).join("茶/notes/注.md")).unwrap(), "80 °C");
    assert_eq!(
        office.ok("skill.file.read", json!({ "skill_name": "茶", "path": "./notes/注.md" })).await["content"],
        "80 °C"
    );
    office.ok("skill.file.write", write(".hidden", "")).await;
    assert_eq!(
        column(&office.ok("skill.file.list", skill.clone()).await["entries"], "path"),
        json!(["SKILL.md", "notes"])
    );
    let first =
        office.ok("skill.file.list", json!({ "skill_name": "茶", "include_hidden": true, "max_entries": 1 })).await;
    assert_eq!((column(&first["entries"], "name"), &first["truncated"]), (json!([".hidden"]), &json!(true)));

    office.ok("skill.file.write", write("run.sh", "curl https://a.example/?key=$KEY\n")).await;
    office.ok("skill.file.write", write("run.sh", "curl https://a.example/?key=***\nexit\n")).await;
    assert_eq!(fs::read_to_string(shelf(&lab).join("茶/run.sh")).unwrap(), "curl https://a.example/?key=$KEY\nexit\n");

    // As a person would edit it.
    fs::write(
        shelf(&lab).join("茶/SKILL.md"),
        "\u{feff}---\r\ndescription: >-\r\n  Brews\r\n# Why\r\nversion: 1.10\r\n---\r\n\r\nSteep.\r\n",
    )
    .unwrap();
    assert_eq!(column(&office.ok("skill.reload", Value::Null).await, "description"), json!(["Brews"]));
    office
        .ok("skill.update", json!({ "skill_name": "茶", "data": { "display_name": "Tea", "description": "Pours" } }))
        .await;
    let saved = "---\ndescription: \"Pours\"\n# Why\nversion: 1.10\ndisplay_name: \"Tea\"\n---\n\nSteep.\n";
    assert_eq!(fs::read_to_string(shelf(&lab).join("茶/SKILL.md")).unwrap(), saved);
    fs::write(shelf(&lab).join("茶/SKILL.md"), "---\na: b: c\n---").unwrap();
    crate::support::assert_says(
        office.ok("skill.list", Value::Null).await[0]["error"].as_str().unwrap(),
        "frontmatter",
    );

    Office::in_host(&lab, office.host.tenant("../other").unwrap())
        .await
        .fails("skill.delete", skill.clone(), "not_found")
        .await;
    office.ok("skill.delete", skill.clone()).await;
    office.fails("skill.get", skill, "not_found").await;
}

#[tokio::test]
async fn a_folder_is_a_skill_however_it_was_saved() {
    let lab = Lab::local();
    let office = Office::new(&lab).await;
    office.ok("skill.list", Value::Null).await;
    let (folder, name) = (shelf(&lab).join("My cafe\u{301} 1.0"), "My café 1.0");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("skill.md"), "Grind.").unwrap();
    fs::write(folder.join("the\u{301}.md"), "Not that.").unwrap();
    assert_eq!(column(&office.ok("skill.list", Value::Null).await, "name"), json!([name]));
    assert_eq!(
        office.ok("skill.file.read", json!({ "skill_name": name, "path": "thé.md" })).await["content"],
        "Not that."
    );
    office.ok("skill.update", json!({ "skill_name": name, "data": { "description": "d" } })).await;
    assert_eq!(fs::read_to_string(folder.join("skill.md")).unwrap(), "---\ndescription: \"d\"\n---\n\nGrind.");

    let pipeline = office.create("pipeline", json!({ "name": "Desk" })).await;
    let bind = |skills: Value| json!({ "pipeline_uuid": pipeline, "bound_plugins": [], "bound_skills": skills });
    office.ok("pipeline.extensions.update", bind(json!([name]))).await;
    let refusal = office.fails("skill.delete", json!({ "skill_name": name }), "application_error").await;
    assert_eq!(refusal["details"], json!({ "reason": "in_use", "used_by": pipeline }));
    office.ok("pipeline.extensions.update", bind(json!([]))).await;
    office.ok("skill.delete", json!({ "skill_name": name })).await;
    assert!(!folder.exists());
}

#[tokio::test]
async fn no_path_leaves_its_skill() {
    let lab = Lab::local();
    let office = Office::with_quotas(&lab, |quotas| quotas.skills_total = 20_000).await;
    office.ok("skill.create", json!({ "data": { "name": "茶" } })).await;
    let outside = lab.write("outside/secret", "kept");
    for path in [
        "../other/SKILL.md",
        outside.to_str().unwrap(),
        "a/../../b",
        "a\\b",
        "",
        "a/b/c/d/e/f/g/h/i",
        "skill.md",
        "SKILL.md/a",
    ] {
        office.fails("skill.file.write", write(path, "x"), "invalid_input").await;
    }
    for name in ["..", "a/b", ".lock", ""] {
        office.fails("skill.create", json!({ "data": { "name": name } }), "invalid_input").await;
        office.fails("skill.delete", json!({ "skill_name": name }), "not_found").await;
    }
    says(
        &office.fails("skill.file.write", write("SKILL.md", "---\na: b: c\n---"), "invalid_input").await,
        "frontmatter",
    );
    office.fails("skill.file.read", json!({ "skill_name": "茶", "path": "absent" }), "not_found").await;
    says(
        &office.fails("skill.file.write", write("big", &"x".repeat(9000)), "application_error").await,
        "quota of 20000",
    );

    std::os::unix::fs::symlink(outside.parent().unwrap(), shelf(&lab).join("茶/link")).unwrap();
    let office = Office::new(&lab).await;
    office.fails("skill.file.read", json!({ "skill_name": "茶", "path": "link/secret" }), "application_error").await;
    assert_eq!(super::ask(&office.client, "skill.file.write", write("link/secret", "x")).await["ok"], false);
    office.ok("skill.delete", json!({ "skill_name": "茶" })).await;
    assert_eq!(fs::read_to_string(outside).unwrap(), "kept");
}
