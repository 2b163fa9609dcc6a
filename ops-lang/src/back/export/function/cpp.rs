//! The pasted function in CUDA and Metal.

use super::wrapper::{Parameter, Passing, Wrapper};
use crate::DType;
use crate::back::{cuda, dialect, metal};
use crate::ir::TableLeaf;

impl Wrapper<'_> {
    pub fn cuda(&self) -> String {
        let inner = with_private_macros(&cuda::unit(self.linked, self.name, &[]));
        self.cpp(
            &inner,
            "static __device__ __forceinline__",
            ["", ""],
            "long long",
        )
    }

    pub fn msl(&self) -> String {
        let inner = metal::functions(&self.linked.instances, &self.linked.tables);
        let source = self.cpp(&inner, "static inline", ["thread ", "device "], "long");
        metal::INCLUDE.to_string() + &metal::exact_in_each_function(&source)
    }

    /// The declaration of `tables` if any is read, and what the call's arguments then start with.
    fn tables_variable(&self, namespace: &str, memory: &str) -> (String, &'static str) {
        if !self.linked.tables.are_read() {
            return (String::new(), "");
        }
        let members = self.linked.tables.list.iter().map(|table| {
            let [items, length] = [TableLeaf::Missing, TableLeaf::Length]
                .map(|leaf| &self.parameters[table.arg + leaf as usize].name);
            // `bool` is no name of the namespace's.
            let owner = if table.dtype == DType::Bool {
                String::new()
            } else {
                format!("{namespace}::")
            };
            format!("({memory}const {owner}{}*){items}, {length}", table.dtype)
        });
        let members = Vec::from_iter(members).join(", ");
        (
            format!("    const {namespace}::Tables tables = {{{members}}};\n"),
            "tables, ",
        )
    }

    /// The function in C++, after the `inner` items in a namespace. References are in `space`, and tables in `memory`.
    fn cpp(&self, inner: &str, qualifiers: &str, [space, memory]: [&str; 2], long: &str) -> String {
        let name = self.name;
        let namespace = format!("opsmith_{name}");
        let ty = |dtype: DType| match dtype {
            DType::F32 => "float".into(),
            DType::F64 => "double".into(),
            DType::I8 => "signed char".into(),
            DType::Bool => "bool".into(),
            _ => {
                let sign = if dtype.is_signed() { "" } else { "unsigned " };
                format!(
                    "{sign}{}",
                    ["char", "short", "int", long][dtype.size().ilog2() as usize]
                )
            }
        };
        let tables = &self.linked.tables;
        let parameters = self.declarations(
            |Parameter {
                 name,
                 dtype,
                 passing,
             },
             is_reference| {
                if let Passing::Table(handle) = *passing {
                    // Each toolkit has its own names for the narrow floats.
                    let is_narrow = tables.list[handle].dtype.is_narrow_float();
                    let item = if is_narrow { "void".into() } else { ty(*dtype) };
                    format!("{memory}const {item}* {name}")
                } else if is_reference {
                    format!("{space}{}& {name}", ty(*dtype))
                } else {
                    format!("{} {name}", ty(*dtype))
                }
            },
        );
        let mut fixed = String::new();
        let (mut body, passed) = self.tables_variable(&namespace, memory);
        body += &self.call(
            &format!("{namespace}::"),
            passed,
            |parameter, _| match parameter.passing {
                Passing::Fixed(_) | Passing::Table(_) => {
                    format!("{namespace}::{}()", parameter.name)
                }
                _ => parameter.name.clone(),
            },
        );
        for Parameter {
            name,
            dtype,
            passing,
        } in &self.parameters
        {
            let number = match *passing {
                Passing::Fixed(number) => number,
                Passing::Table(_) => TableLeaf::missing(*dtype),
                _ => continue,
            };
            fixed += &format!(
                "{qualifiers} {dtype} {name}() {{ return {}; }}\n",
                dialect::literal(number)
            );
        }
        let mut result = "void".into();
        if let Some(Parameter { name, dtype, .. }) = self.returned() {
            result = ty(*dtype);
            body = format!("    {result} {name};\n{body}    return {name};\n");
        }
        format!(
            "namespace {namespace} {{\n{inner}{fixed}}}  // namespace {namespace}\n\n{qualifiers} {result} {name}({parameters}) {{\n{body}}}\n"
        )
    }
}

pub(super) fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// C++ whose macros can't be taken for anyone else's, and end with it. NVRTC has no `push_macro`.
fn with_private_macros(source: &str) -> String {
    let definitions = source
        .lines()
        .filter_map(|line| line.strip_prefix("#define "));
    let macros: Vec<_> = definitions
        .filter_map(|rest| rest.split([' ', '(']).next())
        .collect();
    let pieces = source.split_inclusive(|letter| !is_word(letter));
    let renamed = pieces.flat_map(|piece| {
        let is_macro = macros.contains(&piece.trim_end_matches(|letter| !is_word(letter)));
        [if is_macro { "OPSMITH_" } else { "" }, piece]
    });
    let ends = macros
        .iter()
        .flat_map(|name| ["#undef OPSMITH_", name, "\n"]);
    renamed.chain(ends).collect()
}
