//! What a component imports and exports, read without compiling it.

use wasmparser::{Parser, Payload, Validator, WasmFeatures};

pub struct Outline {
    pub binary: Vec<u8>,
    /// Whether it is a core module.
    pub is_module: bool,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

impl Outline {
    /// `None` unless the binary or the text is valid, with whatever features.
    pub fn of(source: &[u8]) -> Option<Self> {
        let binary = wat::parse_bytes(source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source)).ok()?.into_owned();
        Validator::new_with_features(WasmFeatures::all()).validate_all(&binary).ok()?;
        let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
        for payload in Parser::new(0).parse_all(&binary) {
            match payload.ok()? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                _ if depth > 1 => {}
                Payload::ComponentImportSection(all) => {
                    imports.extend(all.into_iter().flatten().map(|it| it.name.name.to_owned()))
                }
                Payload::ComponentExportSection(all) => {
                    exports.extend(all.into_iter().flatten().map(|it| it.name.name.to_owned()))
                }
                Payload::ImportSection(all) => {
                    imports.extend(all.into_imports().flatten().map(|it| format!("{}#{}", it.module, it.name)))
                }
                Payload::ExportSection(all) => exports.extend(all.into_iter().flatten().map(|it| it.name.to_owned())),
                _ => {}
            }
        }
        Some(Self { is_module: Parser::is_core_wasm(&binary), binary, imports, exports })
    }
}
