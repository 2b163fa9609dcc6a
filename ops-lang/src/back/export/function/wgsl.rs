//! The pasted function in WGSL.

use super::wrapper::{Parameter, Passing, Wrapper};
use crate::back::wgsl;
use crate::{DType, Number};

impl Wrapper<'_> {
    pub fn wgsl(&self) -> String {
        let name = self.name;
        let prefix = format!("opsmith_{name}__");
        let parameters = self.declarations(|Parameter { name, dtype, .. }, is_reference| {
            let ty = wgsl::type_name(*dtype);
            if is_reference {
                format!("{name}: ptr<function, {ty}>")
            } else {
                format!("{name}: {ty}")
            }
        });
        let mut body = self.wgsl_zero(&prefix);
        body += &self.call(&prefix, "", |parameter, is_output| {
            match parameter.passing {
                Passing::Fixed(number) => wgsl_float(number, &prefix),
                Passing::Reference if !is_output => format!("*{}", parameter.name),
                Passing::Returned => format!("&{}", parameter.name),
                _ => parameter.name.clone(),
            }
        });
        let mut result = String::new();
        if let Some(Parameter { name, dtype, .. }) = self.returned() {
            let ty = wgsl::type_name(*dtype);
            result = format!(" -> {ty}");
            body = format!("    var {name}: {ty};\n{body}    return {name};\n");
        }
        format!(
            "{}\nfn {name}({parameters}){result} {{\n{body}}}\n",
            wgsl::functions(self.linked, &prefix)
        )
    }

    /// Sets the zero that keeps the shader's compiler from rewriting float arithmetic. There is no
    /// uniform to read it from, so it comes from the arguments in a way that compilers can't follow.
    fn wgsl_zero(&self, prefix: &str) -> String {
        let mut lines = String::from("    var hash = 0u;\n");
        for Parameter {
            name,
            dtype,
            passing,
        } in &self.parameters[..self.linked.signature.inputs().count()]
        {
            let value = match passing {
                Passing::Value => name.clone(),
                Passing::Reference => format!("(*{name})"),
                Passing::Fixed(_) | Passing::Returned | Passing::Table(_) => continue,
            };
            let word = match dtype.size() {
                _ if *dtype == DType::Bool => format!("u32({value})"),
                _ if *dtype == DType::F64 => format!("bitcast<u32>(f32({value}))"),
                8 => format!("{value}.x + {value}.y"),
                _ => format!("bitcast<u32>({value})"),
            };
            lines += &format!("    hash = (hash + {word}) * 0x9e3779b9u;\n");
        }
        format!(
            "{lines}    // This is 0, since no square leaves 2 when divided by 3.\n    {prefix}zero = ((hash >> 16u) * (hash >> 16u) % 3u) >> 1u;\n"
        )
    }
}

/// A float, exactly. WGSL refuses an infinity that it can work out, so the zero hides it.
fn wgsl_float(number: Number, prefix: &str) -> String {
    let bits = match number.dtype {
        DType::F64 => format!("{:#x}lu ^ u64({prefix}zero)", number.bits),
        _ => format!("{:#x}u ^ {prefix}zero", number.bits),
    };
    format!("bitcast<{}>({bits}) /* {number} */", number.dtype)
}
