//! Rewrites the sections of one core module.

use wasm_encoder::{Encode, ValType};
use wasmparser::{
    BinaryReader, CompositeInnerType, FunctionSectionReader, ImportSectionReader, MemorySectionReader, MemoryType,
    Result, TableSectionReader, TableType, TypeRef, TypeSectionReader,
};

use super::body;
use super::bulk::Helpers;
use crate::compile::binary::{Section, sized};

const TYPE: u8 = 1;
const IMPORT: u8 = 2;
const FUNCTION: u8 = 3;
const TABLE: u8 = 4;
const MEMORY: u8 = 5;
const CODE: u8 = 10;

/// What the rewriter must know of a module's index spaces.
#[derive(Default)]
pub(super) struct Shape {
    /// How many parameters each type has.
    pub params: Vec<u32>,
    imported_functions: u32,
    /// The type of each function that the module defines.
    functions: Vec<u32>,
    /// The index type of each memory.
    pub memories: Vec<ValType>,
    /// The index type and the element type of each table.
    pub tables: Vec<(ValType, ValType)>,
}

impl Shape {
    pub fn function_count(&self) -> u32 {
        self.imported_functions + self.functions.len() as u32
    }

    fn read(&mut self, (id, content): Section<'_>) -> Result<()> {
        let reader = BinaryReader::new(content, 0);
        match id {
            TYPE => {
                for group in TypeSectionReader::new(reader)? {
                    self.params.extend(group?.types().map(|ty| match &ty.composite_type.inner {
                        CompositeInnerType::Func(function) => function.params().len() as u32,
                        _ => 0,
                    }));
                }
            }
            IMPORT => {
                for import in ImportSectionReader::new(reader)?.into_imports() {
                    match import?.ty {
                        TypeRef::Func(_) | TypeRef::FuncExact(_) => self.imported_functions += 1,
                        TypeRef::Memory(memory) => self.add_memory(memory),
                        TypeRef::Table(table) => self.add_table(table),
                        _ => {}
                    }
                }
            }
            FUNCTION => self.functions = FunctionSectionReader::new(reader)?.into_iter().collect::<Result<_>>()?,
            TABLE => {
                for table in TableSectionReader::new(reader)? {
                    self.add_table(table?.ty);
                }
            }
            MEMORY => {
                for memory in MemorySectionReader::new(reader)? {
                    self.add_memory(memory?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_memory(&mut self, memory: MemoryType) {
        self.memories.push(index_type(memory.memory64));
    }

    fn add_table(&mut self, table: TableType) {
        let element = table.element_type.try_into().expect("a type that was just read has its module's indices");
        self.tables.push((index_type(table.table64), ValType::Ref(element)));
    }
}

fn index_type(is_64: bool) -> ValType {
    if is_64 { ValType::I64 } else { ValType::I32 }
}

pub(super) fn rewrite(sections: &[Section<'_>], tail: usize, out: &mut Vec<u8>) -> Result<()> {
    let mut shape = Shape::default();
    sections.iter().try_for_each(|section| shape.read(*section))?;

    let (mut helpers, mut code) = (Helpers::new(&shape), Vec::new());
    if let Some((_, content)) = sections.iter().find(|(id, _)| *id == CODE) {
        let mut reader = BinaryReader::new(content, 0);
        reader.read_var_u32()?.encode(&mut code);
        for &ty in &shape.functions {
            let (body, params) = (sized(&mut reader)?, shape.params[ty as usize]);
            body::rewrite(body, params, (shape.imported_functions, tail), &mut helpers)?[..].encode(&mut code);
        }
    }
    for &(id, content) in sections {
        out.push(id);
        match id {
            TYPE => append(content, helpers.count(), &helpers.types, out)?,
            FUNCTION => append(content, helpers.count(), &helpers.functions, out)?,
            CODE => append(&code, helpers.count(), &helpers.code, out)?,
            _ => content.encode(out),
        }
    }
    Ok(())
}

/// Writes a section that is a vector, with `count` more entries.
fn append(content: &[u8], count: u32, entries: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let (mut reader, mut section) = (BinaryReader::new(content, 0), Vec::new());
    (reader.read_var_u32()? + count).encode(&mut section);
    section.extend_from_slice(&content[reader.original_position()..]);
    section.extend_from_slice(entries);
    section[..].encode(out);
    Ok(())
}
