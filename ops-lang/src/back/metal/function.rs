//! Linked functions in Metal.

use crate::back::dialect::{self, Dialect, Typed, parameters};
use crate::{DType, Number};

pub(super) struct Msl;

impl Dialect for Msl {
    fn header(&self, name: &str, tables: &str, inputs: &[Typed], outputs: &[Typed]) -> String {
        format!(
            "static inline void {name}({tables}{})",
            parameters(inputs, outputs, "thread ")
        )
    }

    fn table(&self, name: &str, dtype: DType, items: &[String]) -> String {
        format!("constant {dtype} {name}[] = {{{}}};", items.join(", "))
    }

    fn literal(&self, number: Number) -> String {
        dialect::literal(number)
    }
}
