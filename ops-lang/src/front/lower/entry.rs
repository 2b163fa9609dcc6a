//! The functions of a declaration: its body, its `#[grad]` rules and its requirements.

use super::shape::Shape;
use super::variable::Binding;
use super::{Lowered, Lowerer, Position, Size, Tables, anchor, peel};
use crate::DType;
use crate::front::attributes::Grad;
use crate::front::declaration::{Declaration, Parameter, Written, class_named};
use crate::front::words::{find_cfg, find_word};
use crate::front::{MAX_OPERATIONS, mistake};
use crate::ir::storage::Storage;
use crate::ir::uses::Uses;
use crate::ir::{self, Class, Function, Op, Role, Rule, Subject, Type, Value};
use bumpalo::Bump;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Expr, Result, Stmt};

pub(in crate::front) fn lower<'a>(
    arena: &'a Bump,
    declaration: &Declaration,
) -> Result<Lowered<'a>> {
    let mut tables = Tables::default();
    if !declaration.attributes.requirements.is_empty() {
        tables.uses.insert(Uses::REQUIREMENTS);
    }
    let body = Lowerer::new(arena, declaration, &mut tables).main()?;
    if Size::operations(&body.block, &tables).known > MAX_OPERATIONS {
        let place = Size::longest_loop(&body.block, &tables);
        return Err(mistake::too_long(
            place.unwrap_or(declaration.name.span()),
            MAX_OPERATIONS,
        ));
    }
    let (body_callees, body_uses) = (tables.callees.len(), tables.uses);
    let rule = |grad| Lowerer::new(arena, declaration, &mut tables).rule(grad);
    let rules: Vec<_> = declaration
        .attributes
        .grads
        .iter()
        .map(rule)
        .collect::<Result<_>>()?;
    let requirements = Lowerer::new(arena, declaration, &mut tables).requirements()?;
    tables.refuse_items(&requirements)?;
    Ok(Lowered {
        op: op(arena, declaration, body, &rules, requirements),
        tables,
        body_callees,
        body_uses,
    })
}

/// An op with the declared signature, whose outputs are zero.
pub(in crate::front) fn stub<'a>(arena: &'a Bump, declaration: &Declaration) -> Lowered<'a> {
    let mut tables = Tables::default();
    let mut zeros = |outputs: &[Type], roles: &[Role]| {
        let mut lowerer = Lowerer::new(arena, declaration, &mut tables);
        let args = lowerer
            .signature
            .args
            .iter()
            .filter(|arg| roles.contains(&arg.role));
        let params = lowerer.builder.values(args.map(|arg| arg.ty));
        let results: Vec<_> = outputs
            .iter()
            .map(|&ty| lowerer.builder.zero(Some(ty)))
            .collect();
        lowerer.builder.finish(&params, &results)
    };
    let body = zeros(
        &declaration.signature(arena).outputs(),
        &[Role::Input, Role::Param, Role::Updated, Role::Index],
    );
    let requirements = zeros(&[], &[Role::Param]);
    Lowered {
        op: op(arena, declaration, body, &[], requirements),
        tables,
        body_callees: 0,
        body_uses: Uses::NONE,
    }
}

fn op<'a>(
    arena: &'a Bump,
    declaration: &Declaration,
    body: Function<'a>,
    rules: &[Rule<'a>],
    requirements_hold: Function<'a>,
) -> Op<'a> {
    let texts = declaration
        .attributes
        .requirements
        .iter()
        .take(requirements_hold.block.results.len());
    Op {
        name: arena.alloc_str(&declaration.name.unraw().to_string()),
        signature: declaration.signature(arena),
        body,
        rules: arena.alloc_slice_copy(rules),
        requirements: arena
            .alloc_slice_fill_iter(texts.map(|requirement| &*arena.alloc_str(&requirement.1))),
        requirements_hold,
        no_grad: declaration.attributes.no_grad,
        rounds_scalars: declaration.attributes.round_scalars,
        callees: &[],
        type_arguments: &[],
        constants: &[],
        row_loops: &[],
    }
}

impl<'a> Lowerer<'a, '_> {
    fn params(&mut self) -> Vec<Value> {
        self.builder
            .values(self.signature.args.iter().map(|arg| arg.ty))
    }

    /// Names the arguments, and gives the variables of those that are updated.
    fn declare_arguments(&mut self, params: &[Value]) -> Result<Vec<usize>> {
        self.variables.clear();
        let typed = self.signature.args.iter().zip(params);
        let mut values = typed
            .map(|(arg, &param)| self.refined_value(param, arg.ty))
            .collect::<Vec<_>>()
            .into_iter();
        let mut updated = Vec::new();
        for parameter in &self.declaration.parameters {
            updated.extend((parameter.role == Role::Updated).then_some(self.variables.len()));
            self.declare_parameter(parameter, Shape::written(&parameter.written, &mut values))?;
        }
        Ok(updated)
    }

    fn declare_parameter(&mut self, parameter: &Parameter, shape: Shape) -> Result<()> {
        let binding = match (&parameter.pattern, parameter.role) {
            _ if parameter.is_row => Binding::Row,
            (_, Role::Updated) => Binding::Reference,
            (pattern, _) => return self.bind(pattern, shape),
        };
        self.declare(Some(&parameter.name), binding, shape);
        Ok(())
    }

    /// A value of a declared type, as it is known here.
    fn refined_value(&mut self, value: Value, ty: Type) -> Value {
        let value = self.retype(value, ty, self.refine(ty));
        self.stored_as(value, Storage::of(ty))
    }

    /// Crosses between a type and its refinement, which are the same wherever this runs.
    fn retype(&mut self, value: Value, from: Type, to: Type) -> Value {
        if from == to {
            value
        } else {
            self.cast(value, to, self.declaration.name.span())
        }
    }

    fn main(mut self) -> Result<Function<'a>> {
        let params = self.params();
        let results = match &self.declaration.attributes.short_body {
            Some(short) => self.either_body(short, &params)?,
            None => self.usual_body(&params)?,
        };
        self.finish(&params, &results)
    }

    /// Chooses between the `short` body, in which the first type parameter is f32, and the usual one.
    fn either_body(&mut self, short: &Expr, params: &[Value]) -> Result<Vec<Value>> {
        self.tables
            .uses
            .insert(Uses::HALVES.and(Uses::SHORT_BODIES));
        self.refined[0] = Type::Concrete(DType::F32);
        self.builder.begin();
        let results = self.outputs(short, params)?;
        let short = (Class::Only(DType::F16), self.builder.end_block(&results));
        self.refined[0] = Type::Param(0);
        self.builder.begin();
        let results = self.usual_body(params)?;
        let usual = (Class::Element, self.builder.end_block(&results));
        self.at(self.declaration.name.span());
        Ok(self.match_outputs(Subject::Short(0), &[short, usual]))
    }

    /// The outputs of whichever arm applies.
    fn match_outputs(&mut self, subject: Subject, arms: &[(Class, ir::Block<'a>)]) -> Vec<Value> {
        let outs = self.builder.values(self.signature.outputs());
        let arms = self.builder.list(arms);
        self.builder.push(&outs, ir::Expr::Match { subject, arms });
        outs
    }

    fn usual_body(&mut self, params: &[Value]) -> Result<Vec<Value>> {
        let block = &self.declaration.body;
        if let Some(word) = find_cfg(block.to_token_stream()) {
            return Err(mistake::unsupported_expression(
                &word,
                "`#[cfg]` in its body",
                "put it on the whole op, or on a `const` outside",
            ));
        }
        let only_expression = match block.stmts.as_slice() {
            [Stmt::Expr(expr, None)] => Some(peel(expr)),
            _ => None,
        };
        match only_expression {
            Some(Expr::Match(choice)) if self.generic_named(&choice.expr).is_some() => {
                self.by_type(choice, params)
            }
            _ => {
                let body = Expr::Block(syn::ExprBlock {
                    attrs: Vec::new(),
                    label: None,
                    block: block.clone(),
                });
                self.outputs(&body, params)
            }
        }
    }

    fn outputs(&mut self, body: &Expr, params: &[Value]) -> Result<Vec<Value>> {
        let updated = self.declare_arguments(params)?;
        let mut values = self.body(body)?;
        values.extend(
            updated
                .into_iter()
                .flat_map(|variable| self.variables[variable].shape.values()),
        );
        let typed = values.into_iter().zip(self.signature.outputs());
        Ok(typed
            .map(|(value, ty)| self.retype(value, self.refine(ty), ty))
            .collect())
    }

    /// The type parameter that an expression is the name of.
    pub(super) fn generic_named(&self, expr: &Expr) -> Option<usize> {
        match peel(expr) {
            Expr::Path(path) if self.variable(expr).is_none() => {
                self.declaration.generic(path.path.get_ident()?)
            }
            _ => None,
        }
    }

    /// `match T { .. }`.
    fn by_type(&mut self, choice: &syn::ExprMatch, params: &[Value]) -> Result<Vec<Value>> {
        let param = self
            .generic_named(&choice.expr)
            .expect("it is such a match");
        let mut uncovered: Vec<_> = self.signature.generics[param]
            .members()
            .filter(|dtype| !dtype.is_narrow_float())
            .collect();
        let mut arms = Vec::new();
        for arm in &choice.arms {
            let class = arm_class(&arm.pat)
                .filter(|class| uncovered.iter().any(|&dtype| class.contains(dtype)));
            let class = class.ok_or_else(|| mistake::match_pattern(&arm.pat))?;
            let covered: Vec<DType>;
            (covered, uncovered) = uncovered
                .into_iter()
                .partition(|&dtype| class.contains(dtype));
            let declared = Type::Param(param);
            let narrows_to = |class: Class| {
                covered.iter().all(|&dtype| class.contains(dtype))
                    && !self.is_always(declared, class)
            };
            self.refined[param] = match covered.as_slice() {
                [only] => Type::Concrete(*only),
                _ if narrows_to(Class::Float) => Type::AsFloat(param),
                _ if narrows_to(Class::Int) => Type::AsInt(param),
                _ => declared,
            };
            self.builder.begin();
            let results = self.outputs(&arm.body, params)?;
            arms.push((class, self.builder.end_block(&results)));
        }
        if let Some(dtype) = uncovered.first() {
            return Err(mistake::match_incomplete(&choice.expr, dtype));
        }
        self.at(choice.match_token.span);
        Ok(self.match_outputs(Subject::Computed(param), &arms))
    }

    fn rule(mut self, grad: &Grad) -> Result<Rule<'a>> {
        let signature = self.signature;
        let (ty, floats) = (signature.args[grad.arg].ty, signature.float_returns());
        if !signature.may_be_float(ty)
            || floats.is_empty()
            || self.declaration.count(Role::Updated) > 0
        {
            return Err(mistake::grad_without_floats(
                &grad.name,
                self.declaration.rule_name(),
            ));
        }
        let float_types: Vec<_> = floats.iter().map(|&out| signature.returns[out]).collect();
        for &ty in float_types.iter().chain([&ty]) {
            if let (Type::Param(param), false) = (ty, self.is_always(ty, Class::Float)) {
                self.refined[param] = Type::AsFloat(param);
            }
        }
        let args = self.params();
        let returned = self.builder.values(signature.returns.iter().copied());
        self.declare_arguments(&args)?;
        self.declare_implicit(grad, "out", &returned, &self.declaration.returned);
        let mut params = [args, returned].concat();
        let mut result_types: Vec<_> = float_types.iter().copied().map(Written::number).collect();
        if signature.row.is_some() {
            let adjoints = self.builder.values(float_types);
            self.declare_implicit(grad, "dy", &adjoints, &result_types);
            params.extend(adjoints);
            result_types = vec![Written::number(ty)];
        } else if floats.len() == signature.returns.len() {
            result_types = self.declaration.returned.clone();
        }
        let (model, span) = (self.model(&result_types), anchor(&grad.slope));
        let results = self.expression(&grad.slope, Position::Operand)?;
        let results = self.conform(&model, results, span)?.values();
        Ok(Rule {
            arg: grad.arg,
            surrogate: grad.surrogate,
            function: self.finish(&params, &results)?,
        })
    }

    /// Gives a rule's `values` a name, if it uses that and no argument has it.
    fn declare_implicit(&mut self, grad: &Grad, name: &str, values: &[Value], types: &[Written]) {
        let word = find_word(grad.slope.to_token_stream(), &|word| word == name);
        let Some(word) = word.filter(|word| self.names().all(|(_, name)| name.written != *word))
        else {
            return;
        };
        self.at(word.span());
        let typed = values.iter().zip(types.iter().flat_map(Written::leaves));
        let mut values = typed.map(|(&value, ty)| self.refined_value(value, ty));
        let shape = Shape::of(types.iter().map(|ty| Shape::written(ty, &mut values)));
        let variable = self.declare(Some(&word), Binding::Fixed, shape);
        self.implicit.push(variable);
    }

    fn requirements(mut self) -> Result<Function<'a>> {
        let mut params = Vec::new();
        for parameter in &self.declaration.parameters {
            if parameter.role != Role::Param {
                self.declare(Some(&parameter.name), Binding::Unavailable, Shape::UNIT);
                continue;
            }
            // Of a row, only the length is known.
            let written = match parameter.is_row {
                true => &Written::number(Type::Concrete(DType::U64)),
                false => &parameter.written,
            };
            let shape = self.model(std::slice::from_ref(written));
            params.extend(shape.values());
            self.declare_parameter(parameter, shape)?;
        }
        let conditions = self.declaration.attributes.requirements.iter();
        let results: Vec<_> = conditions
            .map(|(condition, _)| self.condition(condition))
            .collect::<Result<_>>()?;
        self.finish(&params, &results)
    }
}

fn arm_class(pattern: &syn::Pat) -> Option<Class> {
    match pattern {
        syn::Pat::Wild(_) => Some(Class::Element),
        syn::Pat::Ident(named) => DType::named(&named.ident.to_string())
            .map(Class::Only)
            .or_else(|| class_named(&named.ident)),
        _ => None,
    }
}
