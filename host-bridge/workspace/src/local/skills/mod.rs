//! The workspace's skills: each a folder with a `SKILL.md`, which people may edit too.

mod main_file;
mod mirror;
mod skill_dir;

use serde_json::{Value, json};
use unicode_normalization::char::is_combining_mark;
use witcell_core::{Risk, fs};

use self::main_file::parse;
use self::skill_dir::SkillDir;
use crate::api::HostExt;
use crate::error::{Outcome, WorkspaceError};
use crate::op::Op;
use crate::request::{Arguments, Request};

const MAIN: &str = "SKILL.md";

/// For a new skill. People may call a folder what they like.
fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.chars().count())
        && name.len() <= 255
        && name.chars().all(|c| c.is_alphanumeric() || is_combining_mark(c) || "-_".contains(c))
}

async fn in_skill_dir<T: Send + 'static>(
    request: &Request<'_>,
    work: impl Fn(&SkillDir) -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    let (tenant, writes) = (request.tenant().clone(), request.operation.risk != Risk::Read);
    request.blocking(move || tenant.host.workspace_api().in_skill_dir(&tenant, writes, work)).await
}

pub(super) async fn list(request: &Request<'_>) -> Outcome<Vec<Value>> {
    in_skill_dir(request, |skill_dir| {
        // One that was edited into nonsense must not hide the others.
        let brief = |name: String| {
            describe(skill_dir, &name).unwrap_or_else(|error| json!({ "name": name, "error": error.message }))
        };
        Ok(skill_dir.names()?.into_iter().map(brief).collect())
    })
    .await
}

pub(super) async fn serve(request: &Request<'_>) -> Outcome {
    let (op, arguments) = (request.op(), request.arguments.clone());
    // Nothing is cached, so every listing is a reload.
    if matches!(op, Op::SkillList | Op::SkillReload) {
        return list(request).await.map(Value::from);
    }
    if op == Op::SkillDelete {
        super::pipelines::check_skill_unused(request).await?;
    }
    in_skill_dir(request, move |skill_dir| {
        let (name, data) = (&fs::composed(arguments.text("skill_name")), &arguments["data"]);
        match op {
            Op::SkillGet => describe(skill_dir, name),
            Op::SkillDelete => skill_dir.delete(name).map(|()| Value::Null),
            Op::SkillCreate => create(skill_dir, data),
            Op::SkillUpdate => {
                check_revision(skill_dir, name, &data["base_revision"])?;
                if data.get("name").is_some_and(|given| given != name) {
                    return Err(WorkspaceError::invalid_input("a skill keeps its `name`; create another"));
                }
                save(skill_dir, name, &skill_dir::read(&skill_dir.skill(name)?, MAIN)?, data)
            }
            Op::SkillFileList => list_files(skill_dir, name, &arguments),
            Op::SkillFileRead => {
                let (skill, path) = (skill_dir.skill(name)?, skill_dir::plain(arguments.text("path"))?);
                Ok(json!({ "skill": { "name": name }, "content": skill_dir::read(&skill, &path)?, "path": path }))
            }
            Op::SkillFileWrite => write_file(skill_dir, name, &arguments),
            other => super::misrouted(other),
        }
    })
    .await
}

fn describe(skill_dir: &SkillDir, name: &str) -> Outcome {
    let skill = skill_dir.skill(name)?;
    let (head, instructions) = parse(&skill_dir::read(&skill, MAIN)?).map_err(WorkspaceError::application)?;
    let text = |key: &str| head.get(key).and_then(Value::as_str).map(|text| format!("{text:.4096}"));
    Ok(json!({
        "name": name,
        "display_name": text("display_name").unwrap_or(name.into()),
        "description": text("description").unwrap_or_default(),
        "instructions": instructions,
        "revision": skill_dir::revision(&skill)?,
    }))
}

fn create(skill_dir: &SkillDir, data: &Value) -> Outcome {
    let name = &fs::composed(data.text("name"));
    if !is_name(name) {
        return Err(WorkspaceError::invalid_input("`data.name` has 1 to 64 letters, digits, `-` and `_`"));
    }
    if skill_dir.skill(name).is_ok() {
        return Err(WorkspaceError::application(format!("the skill {name} exists already")));
    }
    save(skill_dir, name, &format!("---\nname: {}\n---\n\n", json!(name)), data)
}

fn save(skill_dir: &SkillDir, name: &str, text: &str, data: &Value) -> Outcome {
    let (mut keys, mut instructions) = (Vec::new(), None);
    for (key, value) in data.as_object().into_iter().flatten() {
        match (key.as_str(), value.as_str()) {
            ("name" | "revision" | "base_revision", _) => {}
            ("instructions", Some(text)) => instructions = Some(text),
            ("display_name" | "description", Some(text)) if text.len() <= 4096 => keys.push((key.as_str(), text)),
            _ => {
                let rule = "takes the strings `name`, `instructions`, and of up to 4,096 bytes `display_name` and `description`";
                return Err(WorkspaceError::invalid_input(format!("`data.{key:.64}` is wrong: a skill {rule}")));
            }
        }
    }
    skill_dir.write(name, MAIN, &main_file::edit(text, &keys, instructions).map_err(WorkspaceError::application)?)?;
    describe(skill_dir, name)
}

/// Without a `base_revision`, the write replaces whatever is there.
fn check_revision(skill_dir: &SkillDir, name: &str, base: &Value) -> Outcome<()> {
    let revision = skill_dir::revision(&skill_dir.skill(name)?)?;
    if base.is_null() || *base == revision {
        return Ok(());
    }
    Err(WorkspaceError::application("the skill has changed since `base_revision`; read it again")
        .with_details(json!({ "reason": "conflict", "revision": revision })))
}

fn write_file(skill_dir: &SkillDir, name: &str, arguments: &Value) -> Outcome {
    let (path, content) = (skill_dir::plain(arguments.text("path"))?, arguments.text("content"));
    check_revision(skill_dir, name, &arguments["base_revision"])?;
    if path == MAIN {
        parse(content).map_err(WorkspaceError::invalid_input)?;
    }
    skill_dir.write(name, &path, content)?;
    let revision = skill_dir::revision(&skill_dir.skill(name)?)?;
    Ok(json!({ "skill": { "name": name }, "path": path, "bytes_written": content.len(), "revision": revision }))
}

fn list_files(skill_dir: &SkillDir, name: &str, arguments: &Value) -> Outcome {
    let (skill, given) = (skill_dir.skill(name)?, arguments.text("path").trim_end_matches('/'));
    let base = if matches!(arguments.text("path"), "" | "." | "./") { ".".into() } else { skill_dir::plain(given)? };
    let mut entries = Vec::new();
    for entry in skill.read_dir(skill_dir::on_disk(&skill, &base))? {
        let (file, name) = entry.and_then(|entry| Ok((entry.metadata()?, skill_dir::name(&entry))))?;
        if arguments["include_hidden"] == true || !name.starts_with('.') {
            let path = if base == "." { name.clone() } else { format!("{base}/{name}") };
            entries.push(json!({ "name": name, "path": path, "is_dir": file.is_dir(), "size": file.is_file().then(|| file.len()) }));
        }
    }
    entries.sort_by(|a, b| a.text("name").cmp(b.text("name")));
    let most = arguments.count("max_entries").unwrap_or(usize::MAX);
    let truncated = entries.len() > most;
    entries.truncate(most);
    Ok(json!({ "skill": { "name": name }, "base_path": base, "entries": entries, "truncated": truncated }))
}
