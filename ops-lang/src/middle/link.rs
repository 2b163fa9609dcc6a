//! Gathers each function that a form needs, once, with a dtype for every value and nothing that isn't needed.

use super::differentiate::{Direction, derivative, in_plain_arithmetic, moving};
use super::forms::{self, Style};
use super::specialise::specialise;
use super::type_variables::Bindings;
use super::{dead_code, hoist, share_subexpressions};
use crate::DType;
use crate::ir::form::{Form, FormSignature};
use crate::ir::storage::is_short;
use crate::ir::{Block, Call, Expr, Function, Op, Primitive, Stmt, Type, Value};
use bumpalo::Bump;
use std::collections::{HashMap, HashSet};

/// One function of an op, at one choice of its type parameters.
///
/// It has no `Match`, no compound and no primitive of tangents. A call names an earlier instance, gives it `args`, and defines all
/// of its results.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    /// The op.
    pub op: &'a Op<'a>,
    /// The arguments that it takes tangents of.
    pub moving: Direction,
    /// Its code.
    pub function: Function<'a>,
    /// Its operations outside rare branches, with those of its callees.
    pub size: usize,
    /// The instance that tells whether each `#[require]` of the op holds, if those were asked for.
    pub requirements: Option<usize>,
    /// The types of its first values, in the op's own terms.
    pub(super) declared_types: &'a [Type],
}

impl<'a> Instance<'a> {
    /// That of one of its values.
    pub fn dtype(&self, value: Value) -> DType {
        self.function.types[value].at(&[])
    }

    /// Whether one of its statements costs nothing: it is a constant, or stands for another value.
    pub fn is_free(&self, stmt: &Stmt) -> bool {
        is_free(self.function.types, stmt)
    }

    /// Visits every statement.
    pub fn walk(&self, visit: &mut impl FnMut(&'a Stmt<'a>)) {
        self.function.block.walk(visit);
    }
}

/// The `form` of an op and all that it calls. Callees come before callers, and the form last.
///
/// A row op is linked this way only to be analysed, and only for its value. [`rows`](super::rows) has what runs.
///
/// # Panics
/// If a type can't be settled, which rustc has ruled out for any op that came from `#[op]`.
pub fn link<'a>(
    arena: &'a Bump,
    op: &'a Op<'a>,
    form: Form,
    params: &[DType],
) -> Vec<Instance<'a>> {
    let function = kernel_function(arena, op, form);
    let is_short = is_short(&op.signature, form, params);
    link_functions(arena, is_short, [(op, params, function)]).0
}

/// The op's value as [`link`] gives it, but with each `detach!` still there, for the tests of its gradient.
pub fn link_with_detach<'a>(
    arena: &'a Bump,
    op: &'a Op<'a>,
    params: &[DType],
) -> Vec<Instance<'a>> {
    let mut linker = Linker {
        keeps_detach: true,
        is_short: is_short(&op.signature, Form::Value, params),
        ..Linker::new(arena)
    };
    linker.add(linker.typed(op, params, kernel_function(arena, op, Form::Value)));
    linker.instances
}

/// What a GPU computes for one element.
pub(super) fn kernel_function<'a>(arena: &'a Bump, op: &Op<'a>, form: Form) -> Function<'a> {
    let style = Style {
        is_spliced: true,
        is_plain: true,
    };
    forms::function(arena, op, form, style)
}

/// Functions, each of an op at some types, with all that they call. It gives the position of each too.
pub(super) fn link_functions<'a, 'p>(
    arena: &'a Bump,
    is_short: bool,
    functions: impl IntoIterator<Item = (&'a Op<'a>, &'p [DType], Function<'a>)>,
) -> (Vec<Instance<'a>>, Vec<usize>) {
    let mut linker = Linker {
        is_short,
        ..Linker::new(arena)
    };
    let add = |(op, params, function)| linker.add(linker.typed(op, params, function));
    let positions = functions.into_iter().map(add).collect();
    (linker.instances, positions)
}

/// The op's value, in which each callee has its [`requirements`](Instance::requirements).
pub fn link_requirements<'a>(
    arena: &'a Bump,
    op: &'a Op<'a>,
    params: &[DType],
) -> Vec<Instance<'a>> {
    let mut linker = Linker {
        has_requirements: true,
        ..Linker::new(arena)
    };
    let whole = Request {
        wanted: (0..op.signature.outputs().len()).collect(),
        ..Request::new(params)
    };
    linker.instance(op, whole);
    linker.instances
}

/// Splits a linked form in two, if it has work that is the same for every element, and gives the position of that setup.
///
/// The setup takes the op's parameters. The last instance then takes the setup's results, and after them the form's
/// other inputs.
pub fn hoist_setup<'a>(
    arena: &'a Bump,
    instances: &mut Vec<Instance<'a>>,
    signature: FormSignature,
) -> Option<usize> {
    let mut always_ends = Vec::<bool>::new();
    let whole = *instances.last()?;
    for instance in &*instances {
        always_ends.push(hoist::always_ends(instance.function.block, &|call| {
            always_ends[call.instance()]
        }));
    }
    let hoisted = hoist::split(arena, &whole.function, signature, &|call| {
        always_ends[call.instance()]
    });
    let is_free = |stmt: &&Stmt| stmt.expr.is_free();
    if hoisted.setup.iter().all(|stmt| is_free(&stmt)) {
        return None;
    }
    let (params, inputs) = hoist::params_and_inputs(&whole.function, signature);
    let stmts: Vec<_> = hoisted
        .setup
        .iter()
        .filter(is_free)
        .chain(hoisted.element.stmts)
        .copied()
        .collect();
    let element = Block {
        stmts: arena.alloc_slice_copy(&stmts),
        ..hoisted.element
    };
    let mut prepared = element.free_values();
    prepared.retain(|value| !inputs.contains(value));
    let setup = Block {
        stmts: hoisted.setup,
        results: arena.alloc_slice_copy(&prepared),
    };
    instances.pop();
    for (params, block) in [(params, setup), ([prepared, inputs].concat(), element)] {
        let part = Function {
            params: arena.alloc_slice_copy(&params),
            block,
            ..whole.function
        };
        let function = dead_code::eliminate(arena, &part);
        instances.push(Instance {
            function,
            size: size(instances, function.types, &function.block),
            ..whole
        });
    }
    Some(instances.len() - 2)
}

/// Whether the gradient by an argument goes through a surrogate, the op's own or a callee's.
pub fn has_surrogate(op: &Op, arg: usize, params: &[DType]) -> bool {
    let arena = Bump::new();
    let outputs = op.signature.outputs().len();
    let mut linker = Linker::new(&arena);
    let tangents = Request {
        directions: vec![1 << arg],
        wanted: (outputs..2 * outputs).collect(),
        ..Request::new(params)
    };
    linker.instance(op, tangents);
    linker.instances.iter().any(|instance| {
        moving(instance.moving).any(|arg| instance.op.rule(arg).is_some_and(|rule| rule.surrogate))
    })
}

/// What a call asks of an op.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Request {
    /// It may have f32 for a half that the op doesn't tell from f32.
    params: Vec<DType>,
    directions: Vec<Direction>,
    /// Positions among the results of the op's [`derivative`].
    wanted: Vec<usize>,
    is_plain: bool,
}

impl Request {
    fn new(params: &[DType]) -> Self {
        Self {
            params: params.to_vec(),
            ..Self::default()
        }
    }
}

/// A function that awaits only its callees.
#[derive(Clone, Copy)]
struct Typed<'a> {
    op: &'a Op<'a>,
    params: &'a [DType],
    function: Function<'a>,
    declared_types: &'a [Type],
}

struct Linker<'a> {
    arena: &'a Bump,
    instances: Vec<Instance<'a>>,
    positions: HashMap<(*const Op<'a>, Request), usize>,
    has_requirements: bool,
    keeps_detach: bool,
    is_short: bool,
}

impl<'a> Linker<'a> {
    fn new(arena: &'a Bump) -> Self {
        Self {
            arena,
            instances: Vec::new(),
            positions: HashMap::new(),
            has_requirements: false,
            keeps_detach: false,
            is_short: false,
        }
    }

    fn instance(&mut self, op: &'a Op<'a>, request: Request) -> usize {
        let key = (std::ptr::from_ref(op), request);
        if let Some(&known) = self.positions.get(&key) {
            return known;
        }
        let arena = self.arena;
        let request = &key.1;
        let requirements = (self.has_requirements && !op.requirements.is_empty())
            .then(|| self.add(self.typed(op, &request.params, op.requirements_hold)));
        let mut function = derivative(arena, op, &request.directions);
        let all = function.block.results;
        function.block.results =
            arena.alloc_slice_fill_iter(request.wanted.iter().map(|&result| all[result]));
        if request.is_plain {
            function = in_plain_arithmetic(arena, function);
        }
        let position = self.add(self.typed(op, &request.params, function));
        self.instances[position].requirements = requirements;
        self.instances[position].moving = request.directions.iter().fold(0, |all, each| all | each);
        self.positions.insert(key, position);
        position
    }

    fn typed(&self, op: &'a Op<'a>, params: &[DType], generic: Function<'a>) -> Typed<'a> {
        // Before a product by 1 is spelt out, and again once more types are known to be the same.
        let function = share_subexpressions(self.arena, &generic);
        let function = specialise(
            self.arena,
            op,
            &function,
            params,
            self.is_short,
            self.keeps_detach,
        );
        let function =
            dead_code::eliminate(self.arena, &share_subexpressions(self.arena, &function));
        function.block.walk(&mut |stmt| {
            let is_settled = stmt
                .outs
                .iter()
                .all(|&out| function.types[out].known().is_some());
            assert!(
                is_settled,
                "`{}` has a value whose type can't be settled",
                op.name
            );
        });
        Typed {
            op,
            params: self.arena.alloc_slice_copy(params),
            function,
            declared_types: generic.types,
        }
    }

    fn add(&mut self, typed: Typed<'a>) -> usize {
        let mut read = HashSet::<Value>::from_iter(typed.function.block.results.iter().copied());
        typed
            .function
            .block
            .walk(&mut |stmt| read.extend(stmt.expr.reads()));
        let block = typed
            .function
            .block
            .map_stmts(self.arena, &mut |stmt| match stmt.expr {
                Expr::Call(call) => self.call(&typed, stmt, &call, &read),
                _ => stmt,
            });
        self.instances.push(Instance {
            op: typed.op,
            moving: 0,
            function: Function {
                block,
                ..typed.function
            },
            size: size(&self.instances, typed.function.types, &block),
            requirements: None,
            declared_types: typed.declared_types,
        });
        self.instances.len() - 1
    }

    /// The call of an instance that gives just the results that are `read`.
    fn call(
        &mut self,
        caller: &Typed<'a>,
        stmt: Stmt<'a>,
        call: &Call<'a>,
        read: &HashSet<Value>,
    ) -> Stmt<'a> {
        let op = call
            .callee
            .map_or(caller.op, |callee| caller.op.callee(callee));
        let types = caller.function.types;
        let params =
            Bindings::of_params(caller.params).callee_params(caller.op, types, stmt.outs, call);
        let fields = call.fields.len();
        let outputs = op.signature.outputs().len();
        let position =
            |out: usize| out / fields * outputs + call.fields[out % fields].position(&op.signature);
        let used = stmt
            .outs
            .iter()
            .enumerate()
            .filter(|out| read.contains(out.1));
        let (wanted, outs): (Vec<_>, Vec<_>) = used.map(|(at, &out)| (position(at), out)).unzip();
        let direction = |seeds: &&[Option<Value>]| {
            seeds
                .iter()
                .rev()
                .fold(0, |bits, seed| bits << 1 | Direction::from(seed.is_some()))
        };
        let request = Request {
            params,
            directions: call.directions.iter().map(direction).collect(),
            wanted,
            is_plain: call.is_plain && !call.directions.is_empty(),
        };
        let linked = Call {
            callee: Some(self.instance(op, request)),
            args: self.arena.alloc_slice_copy(&stmt.expr.operands()),
            ..Call::default()
        };
        Stmt {
            outs: self.arena.alloc_slice_copy(&outs),
            expr: Expr::Call(linked),
            ..stmt
        }
    }
}

fn is_free(types: &[Type], stmt: &Stmt) -> bool {
    match stmt.expr {
        Expr::Primitive(Primitive::Cast, &[from]) => types[from] == types[stmt.outs[0]],
        expr => expr.is_free(),
    }
}

fn size(instances: &[Instance], types: &[Type], block: &Block) -> usize {
    let of_stmt = |stmt: &Stmt| match stmt.expr {
        _ if is_free(types, stmt) => 0,
        Expr::Call(call) => instances[call.instance()].size,
        Expr::If {
            rare: true,
            otherwise,
            ..
        } => size(instances, types, &otherwise),
        expr => expr
            .blocks()
            .iter()
            .map(|block| size(instances, types, block))
            .fold(1, usize::saturating_add),
    };
    block
        .stmts
        .iter()
        .map(of_stmt)
        .fold(0, usize::saturating_add)
}
