//! The workspace's skills: each a folder with a `SKILL.md`, which people may edit too.

mod shelf;

use serde_json::{Map, Value, json};

use self::shelf::Shelf;
use crate::workspace::request::{Arguments, Request};
use crate::workspace::{Outcome, WorkspaceError};

const MAIN: &str = "SKILL.md";

fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.chars().count())
        && name.len() <= 255
        && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
}

async fn on_shelf<T: Send + 'static>(
    request: &Request<'_>,
    work: impl FnOnce(&Shelf) -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    let tenant = request.tenant().clone();
    let shelf = move || Shelf::open(&tenant.shared.skills, &tenant.id, tenant.shared.settings.quotas.skills_total);
    request.blocking(move || work(&shelf()?)).await
}

pub(super) async fn list(request: &Request<'_>) -> Outcome<Vec<Value>> {
    on_shelf(request, |shelf| {
        // One that was edited into nonsense must not hide the others.
        let brief = |name: String| {
            describe(shelf, &name).unwrap_or_else(|error| json!({ "name": name, "error": error.message }))
        };
        Ok(shelf.names()?.into_iter().map(brief).collect())
    })
    .await
}

pub(super) async fn serve(request: &Request<'_>) -> Outcome {
    let (verb, arguments) = (request.operation.id["skill.".len()..].to_owned(), request.arguments.clone());
    // Nothing is cached, so every listing is a reload.
    if matches!(verb.as_str(), "list" | "reload") {
        return list(request).await.map(Value::from);
    }
    on_shelf(request, move |shelf| {
        let (name, data) = (&crate::package::composed(arguments.text("skill_name")), &arguments["data"]);
        match verb.as_str() {
            "get" => describe(shelf, name),
            "delete" => shelf.delete(name).map(|()| Value::Null),
            "create" => create(shelf, data),
            "update" => {
                check_revision(shelf, name, &data["base_revision"])?;
                if data.get("name").is_some_and(|given| given != name) {
                    return Err(WorkspaceError::invalid_input("a skill keeps its `name`; create another"));
                }
                save(
                    shelf,
                    name,
                    parse(&shelf::read(&shelf.skill(name)?, MAIN)?).map_err(WorkspaceError::application)?,
                    data,
                )
            }
            "file.list" => list_files(shelf, name, &arguments),
            "file.read" => {
                let (skill, path) = (shelf.skill(name)?, shelf::plain(arguments.text("path"))?);
                Ok(json!({ "skill": { "name": name }, "content": shelf::read(&skill, &path)?, "path": path }))
            }
            _ => write_file(shelf, name, &arguments),
        }
    })
    .await
}

/// The frontmatter and the instructions.
type Main = (Map<String, Value>, String);

fn parse(text: &str) -> Result<Main, String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let Some((end, body)) = crate::agent::frontmatter_bounds(&text) else { return Ok((Map::new(), text)) };
    if end > 64 << 10 {
        return Err(format!("the frontmatter of {MAIN} has more than 64 KiB"));
    }
    let head: Option<_> = serde_saphyr::from_str(&text[..end])
        .map_err(|cause| format!("the frontmatter of {MAIN} is wrong: {:.200}", cause.without_snippet().to_string()))?;
    Ok((head.unwrap_or_default(), text[body..].strip_prefix('\n').unwrap_or(&text[body..]).into()))
}

fn describe(shelf: &Shelf, name: &str) -> Outcome {
    let skill = shelf.skill(name)?;
    let (head, instructions) = parse(&shelf::read(&skill, MAIN)?).map_err(WorkspaceError::application)?;
    let text = |key: &str| head.get(key).and_then(Value::as_str).map(|text| format!("{text:.4096}"));
    Ok(json!({
        "name": name,
        "display_name": text("display_name").unwrap_or(name.into()),
        "description": text("description").unwrap_or_default(),
        "instructions": instructions,
        "revision": shelf::revision(&skill)?,
    }))
}

fn create(shelf: &Shelf, data: &Value) -> Outcome {
    let name = &crate::package::composed(data.text("name"));
    if !is_name(name) {
        return Err(WorkspaceError::invalid_input("`data.name` has 1 to 64 letters, digits, `-` and `_`"));
    }
    if shelf.skill(name).is_ok() {
        return Err(WorkspaceError::application(format!("the skill {name} exists already")));
    }
    save(shelf, name, Main::default(), data)
}

fn save(shelf: &Shelf, name: &str, (mut head, mut instructions): Main, data: &Value) -> Outcome {
    for (key, value) in data.as_object().into_iter().flatten() {
        match (key.as_str(), value.as_str()) {
            ("name" | "revision" | "base_revision", _) => {}
            ("instructions", Some(text)) => instructions = text.into(),
            ("display_name" | "description", Some(text)) if text.len() <= 4096 => {
                drop(head.insert(key.clone(), text.into()))
            }
            _ => {
                let rule = "takes the strings `name`, `instructions`, and of up to 4,096 bytes `display_name` and `description`";
                return Err(WorkspaceError::invalid_input(format!("`data.{key:.64}` is wrong: a skill {rule}")));
            }
        }
    }
    head.insert("name".into(), name.into());
    // JSON is YAML, so no text can break out of its line.
    let key = |key: &String| if is_name(key) { key.clone() } else { json!(key).to_string() };
    let lines: String = head.iter().map(|(name, value)| format!("{}: {value}\n", key(name))).collect();
    let text = format!("---\n{lines}---\n\n{instructions}");
    parse(&text).map_err(WorkspaceError::invalid_input)?;
    shelf.write(name, MAIN, &text)?;
    describe(shelf, name)
}

/// Without a `base_revision`, the write replaces whatever is there.
fn check_revision(shelf: &Shelf, name: &str, base: &Value) -> Outcome<()> {
    let revision = shelf::revision(&shelf.skill(name)?)?;
    if base.is_null() || *base == revision {
        return Ok(());
    }
    Err(WorkspaceError::application("the skill has changed since `base_revision`; read it again")
        .with_details(json!({ "reason": "conflict", "revision": revision })))
}

fn write_file(shelf: &Shelf, name: &str, arguments: &Value) -> Outcome {
    let (path, content) = (shelf::plain(arguments.text("path"))?, arguments.text("content"));
    check_revision(shelf, name, &arguments["base_revision"])?;
    if path == MAIN {
        parse(content).map_err(WorkspaceError::invalid_input)?;
    }
    shelf.write(name, &path, content)?;
    let revision = shelf::revision(&shelf.skill(name)?)?;
    Ok(json!({ "skill": { "name": name }, "path": path, "bytes_written": content.len(), "revision": revision }))
}

fn list_files(shelf: &Shelf, name: &str, arguments: &Value) -> Outcome {
    let (skill, given) = (shelf.skill(name)?, arguments.text("path").trim_end_matches('/'));
    let base = if matches!(arguments.text("path"), "" | "." | "./") { ".".into() } else { shelf::plain(given)? };
    let mut entries = Vec::new();
    for entry in skill.read_dir(&base)? {
        let (file, name) = entry.and_then(|entry| Ok((entry.metadata()?, entry.file_name().display().to_string())))?;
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
