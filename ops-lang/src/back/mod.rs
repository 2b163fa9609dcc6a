//! From the IR of an op and its callees to GPU source.
//!
//! The files here are what the targets share. `cuda`, `metal` and `wgsl` read those and never each other, and
//! `export` reads all three.

mod arguments;
mod cpp;
pub mod cuda;
mod dialect;
mod entry_point;
pub mod export;
mod linked;
mod metal;
mod print;
mod rows;
mod spec;
mod speculation;
mod tables;
mod team;
pub mod wgsl;

pub use arguments::{AXES, ArgumentField, Arguments, Meaning};
pub use entry_point::{BoundTensor, EntryPoint};
pub use rows::RowSpec;
pub use spec::{OperandKind, Spec};
pub use tables::Table;

/// A name without what a kernel language refuses or reserves. It needs a prefix, and may no longer be unique.
fn identifier(name: &str) -> String {
    let spell = |letter: char| match letter.is_ascii() {
        true => letter.to_string(),
        false => format!("u{:04x}", u32::from(letter)),
    };
    let name: String = name.chars().map(spell).collect();
    let words = name
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("_");
    if joined.is_empty() {
        "unnamed".into()
    } else {
        joined
    }
}
