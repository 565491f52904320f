//! Private files, and the rules for the names of files.

use witcell_runtime::Result;

use crate::error::invalid_request;

/// Creates a folder, and those above it, that only this account can read.
pub fn private_folder(path: &std::path::Path) -> std::io::Result<()> {
    let mut folder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path)
}

/// Creates a new file that only this account can read, with the folders above it.
pub fn private_file(path: &std::path::Path) -> std::io::Result<std::fs::File> {
    let mut file = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    path.parent().map_or(Ok(()), private_folder)?;
    file.write(true).create_new(true).open(path)
}

/// Whether a path stays inside its folder, and means the same on every system.
pub fn is_plain_path(path: &str) -> bool {
    path.len() <= 1024
        && !path.contains(|c: char| matches!(c, '\\' | ':') || c.is_control())
        && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

/// A path in Unicode NFC. macOS spells `é` in a name as two characters, and editors as one.
pub fn composed(path: &str) -> String {
    unicode_normalization::UnicodeNormalization::nfc(path).collect()
}

/// The last part of a name that a plugin or a shell gave, fit for use as a file's.
pub fn base_name(name: &str) -> Result<String> {
    let base = name.rsplit(['/', '\\']).next().unwrap_or(name);
    if matches!(base, "" | "." | "..") || base.len() > 255 || base.contains(char::is_control) {
        return Err(invalid_request("a file name has 1 to 255 bytes and no control characters"));
    }
    Ok(base.into())
}

/// The form in which extensions are compared: lower case, with no leading dot.
pub fn extension(text: &str) -> Option<String> {
    let text = text.strip_prefix('.').unwrap_or(text);
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "._-+".contains(c));
    ((1..=32).contains(&text.len()) && is_plain).then(|| text.to_lowercase())
}
