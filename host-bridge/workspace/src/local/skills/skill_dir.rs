//! A tenant's folder of skills. Every path goes through a handle that cannot leave it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, DirEntry};
use sha2::{Digest, Sha256};
use witcell_core::fs;
use witcell_core::fs::private_file;
use witcell_core::ids::hex;

use crate::error::{Outcome, WorkspaceError};
use crate::local::set::over_quota;
use crate::store::Files;

const MAX_FILE: u64 = 1 << 20;
const MAX_DEPTH: usize = 8;
/// What a file or a folder counts as, besides its bytes.
const ENTRY: u64 = 4096;
/// No skill's name begins with a dot.
const LOCK: &str = ".lock";
const PARTIAL: &str = ".partial";
const STAMP: &str = ".stamp";

pub(super) struct SkillDir {
    root: Dir,
    quota: u64,
    /// Locked, against other calls and other processes.
    _lock: File,
}

impl From<io::Error> for WorkspaceError {
    fn from(cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::NotFound => Self::not_found("the skill has no such file or folder"),
            io::ErrorKind::IsADirectory | io::ErrorKind::NotADirectory | io::ErrorKind::AlreadyExists => {
                Self::invalid_input("`path` has a folder where a file must be, or a file where a folder must be")
            }
            _ => Self::application(format!("the skill's files failed: {cause}")),
        }
    }
}

/// The plain form of a path within a skill.
pub(super) fn plain(path: &str) -> Outcome<String> {
    let path = fs::composed(path.strip_prefix("./").unwrap_or(path));
    if !fs::is_plain_path(&path) || path.split('/').count() > MAX_DEPTH || path.split('/').any(|part| part.len() > 255)
    {
        let rule =
            format!("`path` stays within the skill: it has up to {MAX_DEPTH} names with `/` between, and no `..`");
        return Err(WorkspaceError::invalid_input(rule));
    }
    Ok(path)
}

/// What plugins know an entry as.
pub(super) fn name(entry: &DirEntry) -> String {
    fs::composed(&entry.file_name().to_string_lossy())
}

/// How a path is spelled in `folder`: its accents may be apart from their letters, and `SKILL.md` in another case.
pub(super) fn on_disk(folder: &Dir, path: &str) -> PathBuf {
    let is_main = path == super::MAIN;
    path.split('/').fold(PathBuf::from("."), |parent, part| {
        if folder.exists(parent.join(part)) {
            return parent.join(part);
        }
        let fits = |name: String| name == part || is_main && name.eq_ignore_ascii_case(part);
        let entry = folder.read_dir(&parent).into_iter().flatten().flatten().find(|entry| fits(name(entry)));
        parent.join(entry.map_or(part.into(), |entry| entry.file_name()))
    })
}

pub(super) fn read(skill: &Dir, path: &str) -> Outcome<String> {
    let file = on_disk(skill, path);
    // Opening a pipe would block.
    if !skill.metadata(&file)?.is_file() {
        return Err(WorkspaceError::invalid_input(format!("{path} is not a file")));
    }
    let mut bytes = Vec::new();
    skill.open(file)?.take(MAX_FILE + 1).read_to_end(&mut bytes)?;
    let text = String::from_utf8(bytes).ok().filter(|text| text.len() as u64 <= MAX_FILE);
    text.ok_or_else(|| WorkspaceError::application(format!("{path} is not UTF-8 text of at most {MAX_FILE} bytes")))
}

/// Every file and folder below `folder`, by its path, in order.
fn walk(folder: &Dir, prefix: &str, found: &mut Vec<(String, cap_std::fs::Metadata)>) -> io::Result<()> {
    let mut entries = folder.entries()?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries {
        let path = format!("{prefix}{}", entry.file_name().display());
        found.push((path.clone(), entry.metadata()?));
        if entry.file_type()?.is_dir() {
            walk(&entry.open_dir()?, &format!("{path}/"), found)?;
        }
    }
    Ok(())
}

/// A hash of all of a skill's files.
pub(super) fn revision(skill: &Dir) -> io::Result<String> {
    let (mut hash, mut found) = (Sha256::new(), Vec::new());
    walk(skill, "", &mut found)?;
    for (path, file) in found.iter().filter(|(_, file)| file.is_file()) {
        hash.update(format!("{path}\0{}\0", file.len()));
        io::copy(&mut skill.open(path)?.take(MAX_FILE), &mut hash)?;
    }
    Ok(format!("sha256:{}", hex(&hash.finalize())))
}

/// The hash tells tenants apart, and the rest is for people.
pub(super) fn folder_name(tenant: &str) -> String {
    let readable = format!("{tenant:.32}").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("{readable}-{}", hex(&Sha256::digest(tenant)[..16]))
}

impl SkillDir {
    pub fn open(folder: &Path, quota: u64) -> io::Result<Self> {
        let lock = private_file(&folder.join(LOCK)).or_else(|_| File::open(folder.join(LOCK)))?;
        lock.lock()?;
        Ok(Self { root: Dir::open_ambient_dir(folder, cap_std::ambient_authority())?, quota, _lock: lock })
    }

    pub fn files(&self) -> io::Result<Files> {
        let mut found = Vec::new();
        walk(&self.root, "", &mut found)?;
        found.retain(|(path, file)| file.is_file() && ![LOCK, PARTIAL, STAMP].contains(&path.as_str()));
        found.into_iter().map(|(path, _)| self.root.read(&path).map(|bytes| (path, bytes))).collect()
    }

    /// Makes it hold these files and no others, with no stamp.
    pub fn replace(&self, files: &Files) -> io::Result<()> {
        self.set_stamp(None)?;
        for entry in self.root.entries()? {
            match entry? {
                entry if entry.file_type()?.is_dir() => self.root.remove_dir_all(entry.file_name())?,
                entry if entry.file_name() != LOCK => entry.remove_file()?,
                _ => {}
            }
        }
        files.iter().try_for_each(|(path, bytes)| {
            Path::new(".").join(path).parent().map_or(Ok(()), |folder| self.root.create_dir_all(folder))?;
            let mut file = self.root.create(path)?;
            file.write_all(bytes).and_then(|()| file.sync_all())
        })
    }

    /// Which state of a shared store's skill directory this is a copy of.
    pub fn stamp(&self) -> Option<String> {
        self.root.read_to_string(STAMP).ok()?.strip_suffix('\n').map(String::from)
    }

    pub fn set_stamp(&self, stamp: Option<&str>) -> io::Result<()> {
        match stamp {
            Some(stamp) => self.root.write(STAMP, format!("{stamp}\n")),
            None if self.root.exists(STAMP) => self.root.remove_file(STAMP),
            None => Ok(()),
        }
    }

    pub fn names(&self) -> io::Result<Vec<String>> {
        let mut names: Vec<_> = self.root.entries()?.flatten().map(|entry| name(&entry)).collect();
        names.retain(|name| self.skill(name).is_ok());
        names.sort();
        Ok(names)
    }

    pub fn skill(&self, name: &str) -> Outcome<Dir> {
        let is_folder_name = !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\\']);
        let folder = is_folder_name.then(|| self.root.open_dir(on_disk(&self.root, name)).ok()).flatten();
        let skill = folder.filter(|folder| folder.is_file(on_disk(folder, super::MAIN)));
        skill.ok_or_else(|| WorkspaceError::not_found(format!("there is no skill \"{name:.128}\"")))
    }

    /// Replaces a file in one step.
    pub fn write(&self, name: &str, path: &str, content: &str) -> Outcome<()> {
        if content.len() as u64 > MAX_FILE {
            return Err(WorkspaceError::invalid_input(format!("a skill's file has at most {MAX_FILE} bytes")));
        }
        let name = on_disk(&self.root, name);
        let path = self.root.open_dir(&name).map_or(Path::new(".").join(path), |skill| on_disk(&skill, path));
        let parts = name.iter().skip(1).chain(path.iter().skip(1)).map(|part| part.to_string_lossy());
        let (mut found, full) = (Vec::new(), parts.collect::<Vec<_>>().join("/"));
        walk(&self.root, "", &mut found)?;
        let prefixes = full.match_indices('/').map(|(at, _)| &full[..at]).chain([&*full]);
        let mut more = content.len() as u64;
        for prefix in prefixes {
            match found.iter().find(|(other, _)| other.to_lowercase() == prefix.to_lowercase()) {
                Some((other, _)) if other != prefix => {
                    return Err(WorkspaceError::invalid_input(format!(
                        "{prefix} and {other} would be one on many systems"
                    )));
                }
                Some((_, old)) if old.is_file() => more = more.saturating_sub(old.len()),
                Some(_) => {}
                None => more += ENTRY,
            }
        }
        found.retain(|(path, _)| path != STAMP);
        let used: u64 = found.iter().map(|(_, entry)| ENTRY + if entry.is_file() { entry.len() } else { 0 }).sum();
        if more > 0 && used + more > self.quota {
            return Err(over_quota("the bytes of the skills", self.quota));
        }
        self.root.create_dir_all(&name)?;
        let skill = self.root.open_dir(name)?;
        path.parent().map_or(Ok(()), |folder| skill.create_dir_all(folder))?;
        let mut partial = self.root.create(PARTIAL)?;
        partial.write_all(content.as_bytes())?;
        partial.sync_all()?;
        Ok(self.root.rename(PARTIAL, &skill, path)?)
    }

    pub fn delete(&self, name: &str) -> Outcome<()> {
        self.skill(name)?;
        Ok(self.root.remove_dir_all(on_disk(&self.root, name))?)
    }
}
