//! `manifest.json`, which tells a launcher all that it needs. `docs/export.md` describes it.
//!
//! Within a version, keys may be added, but none may go or change its meaning.

use crate::selection::File;
use opsmith_lang::back::{self, export};
use opsmith_lang::ir::Role;
use opsmith_lang::ir::form::Form;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const NAME: &str = "manifest.json";
const GENERATOR: &str = "opsmith kernels-gen";
const VERSION: u64 = 1;

/// What every version of the manifest has.
#[derive(Deserialize)]
struct Identity {
    generator: String,
    version: u64,
}

#[derive(Serialize)]
struct Manifest<'a> {
    generator: &'a str,
    version: u64,
    kernels: Vec<Kernel<'a>>,
    /// Apart, so that a launcher that knows nothing of rows never meets one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    row_kernels: Vec<Kernel<'a>>,
}

#[derive(Serialize)]
struct Kernel<'a> {
    file: &'a str,
    op: &'a str,
    form: &'a str,
    dtypes: Vec<&'a str>,
    target: &'a str,
    uses_f64: bool,
    operands: Vec<OperandRecord<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    requirements: Vec<Requirement<'a>>,
    entry_points: Vec<EntryPoint<'a>>,
}

#[derive(Serialize)]
struct Requirement<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    callee: Option<&'a str>,
    condition: &'a str,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    params: BTreeMap<&'a str, &'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    when: &'a [String],
}

#[derive(Serialize)]
struct OperandRecord<'a> {
    name: &'a str,
    role: &'a str,
    dtype: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    per_row: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    axis: Option<i32>,
}

#[derive(Serialize)]
struct EntryPoint<'a> {
    name: &'a str,
    traversal: &'a str,
    group_size: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    elements_per_thread: Option<usize>,
    arguments: Arguments,
    buffers: Vec<Buffer>,
}

#[derive(Serialize)]
struct Arguments {
    #[serde(skip_serializing_if = "Option::is_none")]
    binding: Option<usize>,
    bytes: usize,
    fields: Vec<FieldRecord>,
}

#[derive(Serialize)]
struct FieldRecord {
    holds: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    operand: Option<usize>,
    offset: usize,
    dtype: &'static str,
    length: usize,
}

#[derive(Serialize)]
struct Buffer {
    operand: usize,
    binding: usize,
    writable: bool,
}

pub fn text(files: &[File]) -> String {
    let kernels = |over_rows: bool| {
        let files = files
            .iter()
            .filter(|file| file.kernel.is_over_rows() == over_rows);
        files.map(kernel).collect()
    };
    let manifest = Manifest {
        generator: GENERATOR,
        version: VERSION,
        kernels: kernels(false),
        row_kernels: kernels(true),
    };
    serde_json::to_string_pretty(&manifest).expect("plain data is always JSON") + "\n"
}

/// Says why an existing file mustn't be replaced by a manifest, if so.
pub fn objection(existing: &[u8]) -> Option<String> {
    match serde_json::from_slice::<Identity>(existing) {
        Ok(Identity { generator, version }) if generator == GENERATOR => {
            (version > VERSION).then(|| {
                format!("it has version {version}, and this kernels-gen writes version {VERSION}")
            })
        }
        _ => Some("kernels-gen didn't write it, or it is damaged".into()),
    }
}

fn kernel(file: &File) -> Kernel<'_> {
    Kernel {
        file: &file.path,
        op: &file.op,
        form: match file.form {
            Form::Value => "value",
            Form::Grad => "grad",
            Form::Backward => "backward",
        },
        dtypes: file.types.iter().map(|dtype| dtype.name()).collect(),
        target: file.target.name(),
        uses_f64: file.kernel.uses_f64,
        operands: file.kernel.operands.iter().map(operand).collect(),
        requirements: file.kernel.requirements.iter().map(requirement).collect(),
        entry_points: (file.kernel.entry_points.iter())
            .map(|entry| entry_point(entry, file.kernel.is_over_rows()))
            .collect(),
    }
}

fn operand(operand: &export::NamedOperand) -> OperandRecord<'_> {
    let role = match operand.role {
        Some(Role::Input) => "input",
        Some(Role::Param) if operand.is_row => "length",
        Some(Role::Index) if operand.is_row => "position",
        Some(Role::Param) if operand.is_table => "table",
        // Its own role, so that no launcher takes it for a row-major index.
        Some(Role::Index) if operand.axis.is_some() => "coordinate",
        Some(Role::Param) => "param",
        Some(Role::Updated) => "updated",
        Some(Role::Index) => "index",
        None => "output",
    };
    OperandRecord {
        name: &operand.name,
        role,
        dtype: operand.dtype.name(),
        per_row: operand.is_per_row,
        axis: operand.axis,
    }
}

fn requirement(requirement: &export::Requirement) -> Requirement<'_> {
    let params = requirement.params.iter();
    Requirement {
        callee: requirement.callee.as_deref(),
        condition: &requirement.condition,
        params: params.map(|(name, value)| (&**name, &**value)).collect(),
        when: &requirement.when,
    }
}

fn entry_point(entry: &back::EntryPoint, is_over_rows: bool) -> EntryPoint<'_> {
    let buffer = |buffer: &back::BoundTensor| Buffer {
        operand: buffer.operand,
        binding: buffer.binding,
        writable: buffer.is_writable,
    };
    EntryPoint {
        name: &entry.name,
        traversal: match (is_over_rows, entry.is_strided) {
            (true, _) => "rows",
            (false, true) => "strided",
            (false, false) => "contiguous",
        },
        group_size: entry.group_size,
        elements_per_thread: entry.elements_per_thread,
        arguments: Arguments {
            binding: entry.argument_binding,
            bytes: entry.arguments.bytes,
            fields: entry
                .arguments
                .fields
                .iter()
                .map(|each| field(each, is_over_rows))
                .collect(),
        },
        buffers: entry.buffers.iter().map(buffer).collect(),
    }
}

fn field(field: &back::ArgumentField, is_over_rows: bool) -> FieldRecord {
    FieldRecord {
        holds: match field.meaning {
            // In a manifest, `count` has always been of elements.
            back::Meaning::Count if is_over_rows => "rows",
            meaning => meaning.name(),
        },
        operand: field.operand,
        offset: field.offset,
        dtype: field.dtype.name(),
        length: field.length,
    }
}
