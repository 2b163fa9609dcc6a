//! Linked functions as CUDA device functions.

use crate::back::dialect::{self, Dialect, Typed, parameters};
use crate::back::tables::Tables;
use crate::back::{cpp, print};
use crate::middle::link::Instance;
use crate::{DType, Number};

/// The tables and the functions. Each function gives its results through references.
pub(super) fn functions(instances: &[Instance], tables: &Tables) -> String {
    cpp::look_ups(tables, "DEVICE", "", convert) + &print::functions(&Cuda, "", instances, tables)
}

/// What a kernel starts with, to give the functions its tables.
pub(super) fn tables_variable(tables: &Tables) -> String {
    cpp::tables_variable(tables, |name, _| format!("a.{name}"))
}

pub(super) fn convert(value: &str, _from: DType, to: DType) -> String {
    format!("primitive::cast<{to}>({value})")
}

/// CUDA C++, after the prelude.
pub(super) struct Cuda;

impl Dialect for Cuda {
    fn header(&self, name: &str, tables: &str, inputs: &[Typed], outputs: &[Typed]) -> String {
        format!(
            "DEVICE void {name}({tables}{})",
            parameters(inputs, outputs, "")
        )
    }

    fn table(&self, name: &str, dtype: DType, items: &[String]) -> String {
        let items = items.join(", ");
        format!("static __device__ const {dtype} {name}[] = {{{items}}};")
    }

    fn literal(&self, number: Number) -> String {
        dialect::literal(number)
    }

    fn condition(&self, mut condition: String, chooses_floats: bool, is_rare: bool) -> String {
        if chooses_floats {
            condition = format!("primitive::opaque({condition})");
        }
        if is_rare {
            condition = format!("__builtin_expect({condition}, 0)");
        }
        condition
    }

    fn select(&self, condition: &str, then: &str, otherwise: &str) -> Option<String> {
        Some(format!(
            "primitive::select({condition}, {then}, {otherwise})"
        ))
    }

    fn outlined_header(
        &self,
        name: &str,
        tables: &str,
        inputs: &[Typed],
        outputs: &[Typed],
    ) -> Option<String> {
        let parameters = parameters(inputs, outputs, "");
        Some(format!(
            "static __device__ __noinline__ void {name}({tables}{parameters})"
        ))
    }
}
