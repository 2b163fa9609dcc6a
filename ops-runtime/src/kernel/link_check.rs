//! What only a linked op shows: a constant that its type can't hold, and a call that breaks a callee's `#[require]`.

use super::Described;
use super::interpreter::{Interpreter, Known, Unmet};
use crate::error::{Cause, Outcome};
use crate::host::float_mode;
use crate::host::memo::Memo;
use crate::lanes::TypeList;
use opsmith_lang::ir::form::Form;
use opsmith_lang::ir::uses::Uses;
use opsmith_lang::ir::{Op, Role};
use opsmith_lang::middle::link::{Instance, link, link_requirements};
use opsmith_lang::middle::overflow;
use opsmith_lang::{Bump, DType, Number};
use std::cell::RefCell;
use std::collections::HashMap;

/// One form of an op at one choice of types, which must be linked to be checked.
pub struct LinkCheck {
    op: &'static Op<'static>,
    form: Form,
    types: &'static [DType],
    has_wide_constants: bool,
    has_callee_requirements: bool,
}

/// What linking one has found.
struct Findings {
    constants: Result<(), String>,
    with_requirements: Vec<Instance<'static>>,
}

/// By the address of each check.
static FINDINGS: Memo<usize, Findings> = Memo::new();

thread_local! {
    /// The parameters that last passed each check, since most calls repeat them.
    static PASSED: RefCell<HashMap<usize, Vec<Number>>> = RefCell::default();
}

impl LinkCheck {
    /// `None` for the many ops that have nothing to check.
    pub const fn of<K: Described>(form: Form, types: &'static [DType]) -> Option<Self> {
        let uses = if matches!(form, Form::Value) {
            K::VALUE_USES
        } else {
            K::USES
        };
        let has_wide_constants = uses.has(Uses::WIDE_CONSTANTS);
        let has_callee_requirements = K::VALUE_USES.has(Uses::CALLEE_REQUIREMENTS);
        match has_wide_constants || has_callee_requirements {
            true => Some(Self {
                op: K::OP,
                form,
                types,
                has_wide_constants,
                has_callee_requirements,
            }),
            false => None,
        }
    }

    pub(crate) fn constants(&'static self) -> Outcome<()> {
        match self.has_wide_constants {
            true => self.findings().constants.clone().map_err(Cause::Link),
            false => Ok(()),
        }
    }

    /// Fails if any element could reach a call that breaks a requirement, whatever the inputs and the tables' items.
    pub(crate) fn callee_requirements(&'static self, params: &[Number]) -> Outcome<()> {
        let has_passed = |passed: &RefCell<HashMap<_, Vec<_>>>| {
            passed
                .borrow()
                .get(&self.address())
                .is_some_and(|last| last == params)
        };
        if !self.has_callee_requirements || PASSED.try_with(has_passed) == Ok(true) {
            return Ok(());
        }
        let mut given = params.iter().copied();
        let instances = &self.findings().with_requirements;
        let args = self.op.signature.args.iter().map(|arg| {
            let value = (arg.role == Role::Param).then(|| given.next()).flatten();
            value.filter(|_| arg.is_known_param())
        });
        let args: Vec<_> = args.collect();
        float_mode::with_standard(|| Interpreter::run(instances, (), &args)).map_err(|unmet| {
            let Unmet {
                op,
                requirement,
                params,
            } = unmet;
            Cause::CalleeRequirement {
                callee: op.name.into(),
                condition: op.requirements[requirement].into(),
                given: describe_params(op, params),
            }
        })?;
        // A thread that is ending has no need to remember.
        let _ =
            PASSED.try_with(|passed| passed.borrow_mut().insert(self.address(), params.to_vec()));
        Ok(())
    }

    fn address(&'static self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    fn findings(&'static self) -> &'static Findings {
        FINDINGS.get(&self.address(), || {
            float_mode::with_standard(|| self.link())
        })
    }

    #[cold]
    fn link(&'static self) -> Findings {
        let form = if self.op.signature.row.is_some() {
            Form::Value
        } else {
            self.form
        };
        let constants = match self.has_wide_constants {
            true => overflow::check(&link(&Bump::new(), self.op, form, self.types)),
            false => Ok(()),
        };
        let with_requirements = match self.has_callee_requirements {
            true => link_requirements(Box::leak(Box::default()), self.op, self.types),
            false => Vec::new(),
        };
        Findings {
            constants,
            with_requirements,
        }
    }
}

/// As in `alpha = 0.5, beta = 1.0`.
pub(crate) fn describe_params(op: &Op, params: impl IntoIterator<Item = Known>) -> String {
    let named = op.signature.with_role(Role::Param).zip(params);
    let known = named
        .filter(|(arg, _)| op.signature.args[*arg].is_known_param())
        .filter_map(|(arg, value)| Some(format!("{} = {}", op.signature.args[arg].name, value?)));
    known.collect::<Vec<_>>().join(", ")
}

/// For the function on plain numbers, which has no other way to fail.
#[inline(always)]
pub fn insist_on_constants<K: Described, Types: TypeList>() {
    if const { K::VALUE_USES.has(Uses::WIDE_CONSTANTS) }
        && let Some(check) = const { &LinkCheck::of::<K>(Form::Value, Types::DTYPES.as_slice()) }
        && let Err(cause) = check.constants()
    {
        panic!("{}", cause.during(K::OP.name));
    }
}
