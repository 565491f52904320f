//! The rules of skill files, and reading them by section.

use serde_json::{Value, json};
use witcell::{AgentTool, Consent, ErrorCode, Package};

use super::{MANIFEST, SKILL, Stage, furnish, tool};
use crate::support::client::Door;
use crate::support::{Lab, assert_says, details, failed, wat};

const PROGRESSIVE: &str = r#"---
name: plugin.test.plugin
description: >
  读取并操作: notes
allowed-tools:
  - plugin_workspace
license: MIT
progressive:
  always: [rules]
---

# Notes

Intro.

## Rules {#rules}

```md
## Not a heading
```

> ## Quoted

## 导出 `csv` {#export}

How.

### Dates {#dates}

#### Deeper

When.

Underlined {#last}
---

End."#;

const ONLY_SKILL: &str =
    "id = 'test.plugin'\nversion = '1.0.0'\n[[contributions.skills]]\npath = 'payload/agent/SKILL.md'";

fn read(manifest: &str, skill: impl AsRef<[u8]>) -> witcell::Result<()> {
    let lab = Lab::cold();
    lab.write("plugin.toml", manifest);
    lab.write("payload/agent/second.md", PROGRESSIVE);
    Package::read(furnish(lab.path(""), skill)).map(drop)
}

#[test]
fn each_broken_rule_is_reported_with_its_line() {
    let edit = |from: &str, to: &str| PROGRESSIVE.replacen(from, to, 1).into_bytes();
    let padded = |size: usize| format!("{SKILL}{}", "x".repeat(size - SKILL.len())).into_bytes();
    read(ONLY_SKILL, padded(65536)).unwrap();
    read(ONLY_SKILL, edit("progressive:\n  always", "progressive.always")).unwrap();
    // Only a progressive file needs ids.
    read(ONLY_SKILL, format!("{SKILL}## A\n## A {{#a}}\n## B {{#a}}")).unwrap();
    let laughs: String =
        (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(","))).collect();
    let bomb = read(ONLY_SKILL, edit("license: MIT\n", &format!("a0: &a0 x\n{laughs}")));
    assert_says(failed(bomb, ErrorCode::PackageInvalid).message(), "the frontmatter is wrong: budget breached: Nodes");
    for (skill, line, problem) in [
        (padded(65537), 7, "limit of 65536"),
        (format!("\u{feff}{SKILL}").into_bytes(), 1, "without a BOM"),
        ([SKILL.as_bytes(), b"caf\xe9"].concat(), 7, "not UTF-8"),
        ([0xff, 0xfe].into_iter().chain(SKILL.encode_utf16().flat_map(u16::to_le_bytes)).collect(), 1, "not UTF-8"),
        (Vec::new(), 1, "begins with a line `---`"),
        (format!("\n{SKILL}").into_bytes(), 1, "begins with a line `---`"),
        (b"---\nname: a\n".into(), 1, "no closing"),
        (b"---\n---\n".into(), 1, "needs `name: plugin.test.plugin`"),
        (edit("name:", "title:"), 1, "needs `name: plugin.test.plugin`"),
        (edit("plugin.test.plugin", "plugin.Test.plugin"), 2, "must be \"plugin.test.plugin\""),
        (edit("allowed-tools", "allowed_tools"), 1, "`allowed-tools` lists"),
        (edit("\n  - plugin_workspace", " []"), 5, "`allowed-tools` lists"),
        (edit("- plugin_workspace", "- plugin_workspace\n  - Bash"), 7, "not \"Bash\""),
        (edit("\n  - plugin_workspace", " { a: b }"), 5, "the frontmatter is wrong"),
        (edit("license: MIT", "license: a: b"), 7, "the frontmatter is wrong"),
        (edit("license: MIT", "name: again"), 7, "a key is given twice"),
        (edit("  always", "always"), 9, "must be indented"),
        (edit("\n  - plugin_workspace", " plugin_workspace"), 5, "expected a list"),
        (edit("  always", "  alway"), 9, "alway"),
        (edit("license: MIT", "progressive.always: []"), 7, "given twice"),
        (edit("[rules]", "[rules, absent]"), 9, "the id \"absent\""),
        (edit(" {#export}", ""), 24, "ends in `{#id}`"),
        (edit(" {#dates}", ""), 28, "ends in `{#id}`"),
        (edit("{#dates}", "{#rules}"), 28, "has the id \"rules\" too"),
    ] {
        let with_crlf = String::from_utf8(skill.clone()).ok().map(|text| text.replace('\n', "\r\n").into_bytes());
        for skill in with_crlf.into_iter().chain([skill]) {
            let error = failed(read(ONLY_SKILL, skill), ErrorCode::PackageInvalid);
            assert_says(error.message(), &format!("payload/agent/SKILL.md, line {line}: "));
            assert_says(error.message(), problem);
            assert_eq!(details(&error), json!({ "line": line }));
        }
    }
}

#[tokio::test]
async fn a_skill_must_fit_its_plugin() {
    let elsewhere = failed(read(&ONLY_SKILL.replace("agent/", ""), SKILL), ErrorCode::PackageInvalid);
    assert_says(elsewhere.message(), "plugin.toml, line 4: \"payload/SKILL.md\" is not allowed: a skill file is under");
    let two = format!("{ONLY_SKILL}\n[[contributions.skills]]\npath = 'payload/agent/second.md'");
    read(&two, SKILL).unwrap();
    assert_says(failed(read(&two, PROGRESSIVE), ErrorCode::PackageInvalid).message(), "second.md, line 16: an earlier");

    let lab = Lab::new();
    let (host, skills) = (lab.host().await, "[[contributions.skills]]\npath = 'payload/agent/SKILL.md'");
    host.load(furnish(lab.plugin(&wat("counter"), skills), SKILL)).await.unwrap();
    let idle = furnish(lab.plugin(&lab.write("idle.wat", "(component)"), skills), SKILL);
    let refusal = failed(host.load(idle).await.map(drop), ErrorCode::PackageInvalid);
    assert_says(refusal.message(), "SKILL.md, line 4: `plugin_worker` is allowed, but no worker");
}

#[tokio::test]
async fn sections_are_read_on_demand_whatever_the_line_endings() {
    for skill in [PROGRESSIVE.into(), PROGRESSIVE.replace('\n', "\r\n")] {
        let stage = Stage::with(MANIFEST, &skill, Consent::default().all(), |_| {}).await;
        let client = stage.bound(Door::Json).await;
        let read = async |section: Value| {
            tool(&client.session, AgentTool::Workspace, json!({ "method": "read_skill", "section": section })).await
        };
        let text = "# Notes\n\nIntro.\n\n## Rules {#rules}\n\n```md\n## Not a heading\n```\n\n> ## Quoted\n\n\
                    More sections, for `plugin_workspace` with the method `read_skill` and their id as `section`:\n\n\
                    - `export`: 导出 csv\n- `dates`: Dates\n- `last`: Underlined";
        let manual = read(Value::Null).await.unwrap();
        assert_eq!((&manual["text"], &manual["description"]), (&json!(text), &json!("读取并操作: notes")));
        assert_eq!(manual["sections"][0], json!({ "id": "rules", "title": "Rules", "always": true }));
        assert_eq!(stage.plugin.skill().unwrap().instructions(), text);
        let export = "## 导出 `csv` {#export}\n\nHow.\n\n### Dates {#dates}\n\n#### Deeper\n\nWhen.";
        assert_eq!(read("export".into()).await.unwrap()["text"], export);
        assert_eq!(read("last".into()).await.unwrap()["text"], "Underlined {#last}\n---\n\nEnd.");
        failed(read("absent".into()).await, ErrorCode::InvalidRequest);
    }
}
