//! From the IR of an op and its callees to GPU source.

pub mod cuda;
mod dialect;
pub mod export;
mod print;
mod spec;
pub mod wgsl;

pub use spec::{OperandKind, Spec};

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
