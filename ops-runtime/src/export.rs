//! Lists the ops that a program has, and prints their kernels, for kernels-gen.
//!
//! It runs in the user's own opsmith, so that the printer is always the one that goes with the IR. The JSON is
//! left to that program: with serde_json here, its `PartialEq` impls would break inference in users' crates.

use opsmith_lang::DType;
use opsmith_lang::back::export::{self, Kernel, NamedOperand, Target};
use opsmith_lang::ir::form::Form;
use opsmith_lang::ir::{Class, Op};
use serde::{Deserialize, Serialize};

pub use inventory;

/// Changes with the meaning of any type that is sent.
pub const PROTOCOL: u32 = 5;

/// Adds an op to the [`list`].
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($op:ty, $is_helper:expr, $file:expr, $line:expr, $column:expr) => {
        $crate::__private::export::inventory::submit! {
            $crate::__private::export::Registration {
                op: <$op as $crate::__private::Declared>::OP,
                is_helper: $is_helper,
                module: ::core::module_path!(),
                type_name: ::core::any::type_name::<$op>,
                place: ($file, $line, $column),
            }
        }
    };
}

pub struct Registration {
    pub op: &'static Op<'static>,
    pub is_helper: bool,
    pub module: &'static str,
    /// That of the op's hidden type, which names any function around it.
    pub type_name: fn() -> &'static str,
    /// The file, line and column of the op's name.
    pub place: (&'static str, u32, u32),
}

inventory::collect!(Registration);

/// An op, as kernels-gen needs it to choose kernels.
#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub name: String,
    pub is_helper: bool,
    pub is_in_function: bool,
    /// From the crate's name on.
    pub module: Vec<String>,
    pub place: (String, u32, u32),
    pub forms: Vec<FormListing>,
}

impl Listing {
    pub fn is_row_op(&self) -> bool {
        self.forms[0].operands.iter().any(|operand| operand.is_row)
    }
}

#[derive(Serialize, Deserialize)]
pub struct FormListing {
    pub form: Form,
    /// The dtypes that each type parameter may be.
    pub classes: Vec<Class>,
    /// With f32 for each type parameter.
    pub operands: Vec<NamedOperand>,
}

/// Asks for one kernel.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    /// A position in the [`list`].
    pub op: usize,
    pub form: Form,
    pub types: Vec<DType>,
    pub target: Target,
    /// What the entry points are named for.
    pub stem: String,
}

fn registrations() -> Vec<&'static Registration> {
    let mut all: Vec<_> = inventory::iter::<Registration>().collect();
    all.sort_by_key(|each| (each.place, each.module, each.op.name));
    all
}

/// Every op in the program, in the order of their places.
pub fn list() -> Vec<Listing> {
    registrations().into_iter().map(listing).collect()
}

fn listing(registration: &Registration) -> Listing {
    let Registration { op, module, .. } = *registration;
    let params = op.signature.generics.len();
    let form = |&form: &Form| FormListing {
        form,
        classes: (0..params).map(|param| op.class(param, form)).collect(),
        operands: export::operands(op, form, &vec![DType::F32; params]),
    };
    let module: Vec<_> = (module.split("::"))
        .map(|word| word.trim_start_matches("r#").to_string())
        .collect();
    let scope = (registration.type_name)().split("::").nth(module.len());
    let (file, line, column) = registration.place;
    Listing {
        name: op.name.into(),
        is_helper: registration.is_helper,
        is_in_function: scope.is_some_and(|word| !matches!(word, "_" | "__Op")),
        module,
        place: (file.into(), line, column),
        forms: op.forms().iter().map(form).collect(),
    }
}

/// Each kernel, or why its target can't have it.
pub fn print(requests: &[Request]) -> Vec<Result<Kernel, String>> {
    let ops = registrations();
    let print = |request: &Request| {
        let Request { form, target, .. } = *request;
        let op = ops[request.op].op;
        export::kernel(op, form, &request.types, target, &request.stem)
    };
    requests.iter().map(print).collect()
}
