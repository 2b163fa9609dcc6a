//! Gives every value a dtype, and gathers each function that a kernel needs, once.

use crate::DType;
use crate::ir::form::Form;
use crate::ir::storage::Halves;
use crate::ir::{Block, Call, Expr, Function, Loop, Op, Stmt, Subject, Type, Typing, Value};
use crate::middle::differentiate::tangent;
use crate::middle::unify::Unifier;
use bumpalo::Bump;
use std::collections::HashMap;

/// One function of an op, at one choice of its type parameters.
pub struct Instance<'a> {
    /// The op.
    pub op: &'a Op<'a>,
    /// The dtype of each type parameter. It may be f32 for a half that the op doesn't tell from f32.
    pub params: Vec<DType>,
    /// The argument that it gives tangents along, if it doesn't give values.
    pub along: Option<usize>,
    /// Its code.
    pub function: Function<'a>,
    /// The dtype of each value. Those in arms that don't apply have arbitrary ones.
    pub dtypes: Vec<DType>,
    /// The instance that each call goes to, by the first value that the call defines.
    pub callees: HashMap<Value, usize>,
    /// Its operations outside rare branches, with those of its callees.
    pub size: usize,
}

/// Types the `form` of an op and all that it calls. Callees come before callers, and the form last.
///
/// # Panics
/// If the op is ill typed, which rustc has ruled out for any op that came from `#[op]`.
pub fn link<'a>(
    arena: &'a Bump,
    op: &'a Op<'a>,
    form: Form,
    params: &[DType],
) -> Vec<Instance<'a>> {
    let mut linker = Linker {
        arena,
        instances: Vec::new(),
    };
    linker.add(
        op,
        params.to_vec(),
        None,
        super::forms::function(arena, &op.signature, form),
    );
    linker.instances
}

impl<'a> Instance<'a> {
    /// The blocks of a statement that can run.
    pub fn live_blocks(&self, stmt: &Stmt<'a>) -> Vec<Block<'a>> {
        blocks_at(stmt, &self.params, Some(&self.dtypes))
    }

    /// Visits every statement that can run.
    pub fn walk(&self, visit: &mut impl FnMut(&Stmt<'a>)) {
        walk(
            &self.function.block,
            &self.params,
            Some(&self.dtypes),
            visit,
        );
    }
}

/// The blocks that can run at these type parameters, and at these types of the values if they are known.
fn blocks_at<'a>(stmt: &Stmt<'a>, params: &[DType], dtypes: Option<&[DType]>) -> Vec<Block<'a>> {
    let Expr::Match { subject, arms } = stmt.expr else {
        return stmt.expr.blocks();
    };
    let dtype = match (subject, dtypes) {
        (Subject::Computed(param), _) => params[param].compute(),
        (Subject::Stored(param), _) => params[param],
        (Subject::TypeOf(value), Some(dtypes)) => dtypes[value],
        (Subject::TypeOf(_), None) => return stmt.expr.blocks(),
    };
    let arm = arms.iter().find(|arm| arm.0.contains(dtype));
    arm.map(|arm| arm.1).into_iter().collect()
}

fn walk<'a>(
    block: &Block<'a>,
    params: &[DType],
    dtypes: Option<&[DType]>,
    visit: &mut impl FnMut(&Stmt<'a>),
) {
    for stmt in block.stmts {
        visit(stmt);
        for block in blocks_at(stmt, params, dtypes) {
            walk(&block, params, dtypes, visit);
        }
    }
}

struct Linker<'a> {
    arena: &'a Bump,
    instances: Vec<Instance<'a>>,
}

impl<'a> Linker<'a> {
    fn add(
        &mut self,
        op: &'a Op<'a>,
        params: Vec<DType>,
        along: Option<usize>,
        function: Function<'a>,
    ) -> usize {
        let mut typer = Typer {
            op,
            params: &params,
            unifier: Unifier::new(),
            bits: Vec::new(),
            calls: HashMap::new(),
        };
        for ty in function.types {
            typer.unifier.add(ty.map(|ty| ty.at(&params).compute()));
        }
        walk(&function.block, &params, None, &mut |stmt| typer.stmt(stmt));
        typer.settle_bits();
        let dtypes: Vec<_> = (0..function.types.len())
            .map(|value| typer.dtype(value))
            .collect();
        let mut callees = HashMap::new();
        walk(&function.block, &params, Some(&dtypes), &mut |stmt| {
            if let (Expr::Call(call), Some(&first_out)) = (stmt.expr, stmt.outs.first()) {
                let (callee, params) = typer.callee(first_out, &call);
                let along = call.along.map(|along| along.0);
                callees.insert(first_out, self.instance(callee, params, along));
            }
        });
        let mut instance = Instance {
            op,
            params,
            along,
            function,
            dtypes,
            callees,
            size: 0,
        };
        instance.size = self.size(&function.block, &instance);
        self.instances.push(instance);
        self.instances.len() - 1
    }

    fn size(&self, block: &Block<'a>, instance: &Instance<'a>) -> usize {
        let size = |stmt: &Stmt<'a>| match stmt.expr {
            Expr::Literal(_) | Expr::Constant { .. } => 0,
            Expr::Call(_) => stmt
                .outs
                .first()
                .map_or(0, |out| self.instances[instance.callees[out]].size),
            Expr::If {
                rare: true,
                otherwise,
                ..
            } => self.size(&otherwise, instance),
            _ => (instance.live_blocks(stmt).iter())
                .map(|block| self.size(block, instance))
                .fold(1, usize::saturating_add),
        };
        block.stmts.iter().map(size).fold(0, usize::saturating_add)
    }

    fn instance(&mut self, op: &'a Op<'a>, params: Vec<DType>, along: Option<usize>) -> usize {
        let same = |known: &Instance| {
            std::ptr::eq(known.op, op) && known.params == params && known.along == along
        };
        self.instances.iter().position(same).unwrap_or_else(|| {
            let function = along.map_or(op.body, |arg| tangent(self.arena, op, arg));
            self.add(op, params, along, function)
        })
    }
}

/// Repeats rustc's inference for one function, whose values are the first variables.
struct Typer<'a, 'p> {
    op: &'a Op<'a>,
    params: &'p [DType],
    unifier: Unifier<DType>,
    /// Pairs of a float and its bits.
    bits: Vec<(usize, usize)>,
    /// By a call's first value: its callee, and the variables of the callee's types.
    calls: HashMap<Value, (&'a Op<'a>, Vec<usize>)>,
}

impl<'a> Typer<'a, '_> {
    fn dtype(&mut self, variable: usize) -> DType {
        self.unifier.get(variable).unwrap_or(DType::F32)
    }

    fn is(&mut self, variable: usize, dtype: DType) {
        if let Err(other) = self.unifier.set(variable, dtype) {
            panic!(
                "`{}` has a value that is both {other} and {dtype}",
                self.op.name
            );
        }
    }

    fn same(&mut self, left: &[usize], right: &[usize]) {
        for (&left, &right) in left.iter().zip(right) {
            if let Err((left, right)) = self.unifier.join(left, right) {
                panic!(
                    "`{}` has a value that is both {left} and {right}",
                    self.op.name
                );
            }
        }
    }

    fn stmt(&mut self, stmt: &Stmt<'a>) {
        let outs = stmt.outs;
        match stmt.expr {
            Expr::Literal(_) => {}
            Expr::Constant { constant, .. } => {
                let constant = self.op.constants[constant];
                let dtype = constant.read().0;
                if !(constant.adapts && dtype == DType::F64) {
                    self.is(outs[0], dtype);
                }
            }
            Expr::Primitive(primitive, operands) => match primitive.typing() {
                Typing::Uniform => operands
                    .iter()
                    .for_each(|&operand| self.same(outs, &[operand])),
                Typing::Shift => self.same(outs, operands),
                Typing::Comparison => self.same(operands, &operands[1..]),
                Typing::ToBits => self.bits.push((operands[0], outs[0])),
                Typing::FromBits => self.bits.push((outs[0], operands[0])),
                Typing::Conversion => {}
            },
            Expr::Call(call) => self.call(outs, call),
            Expr::If { .. } | Expr::Match { .. } => {
                blocks_at(stmt, self.params, None)
                    .iter()
                    .for_each(|block| self.same(outs, block.results));
            }
            Expr::For {
                range,
                counter,
                carried,
            } => {
                self.same(&[counter, counter], &[range.start, range.end]);
                self.carried(outs, carried);
            }
            Expr::While { carried, .. } => self.carried(outs, carried),
        }
    }

    fn carried(&mut self, outs: &[Value], carried: Loop) {
        for values in [carried.init, carried.state, carried.body.results] {
            self.same(outs, values);
        }
    }

    fn call(&mut self, outs: &[Value], call: Call<'a>) {
        let callee = call.callee.map_or(self.op, |callee| self.op.callee(callee));
        let signature = &callee.signature;
        let explicit = |param: usize| {
            call.types
                .get(param)
                .copied()
                .flatten()
                .map(|ty| ty.at(self.params).compute())
        };
        let explicit: Vec<_> = (0..signature.generics.len()).map(explicit).collect();
        let variables: Vec<_> = explicit
            .into_iter()
            .map(|dtype| self.unifier.add(dtype))
            .collect();
        let outputs = signature.outputs();
        let args = call
            .args
            .iter()
            .zip(signature.args)
            .map(|(&value, arg)| (value, arg.ty));
        let results = outs
            .iter()
            .zip(call.fields)
            .map(|(&value, field)| (value, outputs[field.position(signature)]));
        for (value, ty) in args.chain(results) {
            match ty {
                Type::Concrete(dtype) => self.is(value, dtype.compute()),
                Type::Bits(param) => self.bits.push((variables[param], value)),
                Type::Param(param) | Type::AsFloat(param) | Type::AsInt(param) => {
                    self.same(&[value], &[variables[param]])
                }
            }
        }
        if let Some(&first_out) = outs.first() {
            self.calls.insert(first_out, (callee, variables));
        }
    }

    /// A call's callee and the dtypes of its type parameters, once all is typed.
    fn callee(&mut self, first_out: Value, call: &Call) -> (&'a Op<'a>, Vec<DType>) {
        let (callee, variables) = self.calls[&first_out].clone();
        let halves = match (call.callee, call.number) {
            (None, _) => Halves::of(self.params),
            (_, Some(number)) => Halves::of(self.params).passed(&self.op.type_arguments[number]),
            (_, None) => Halves::NONE,
        };
        let computed: Vec<_> = variables.into_iter().map(|each| self.dtype(each)).collect();
        (callee, halves.all_stored(&computed))
    }

    /// Types bits after their floats, whose own types may wait on other bits.
    fn settle_bits(&mut self) {
        while let Some(ready) = self
            .bits
            .iter()
            .position(|&(float, _)| self.unifier.get(float).is_some())
        {
            let (float, bits) = self.bits.swap_remove(ready);
            let dtype = self.dtype(float).float_bits();
            self.is(bits, dtype);
        }
    }
}
