//! Every error that the macro can give. Each has a case of the same name in `tests/ui/fail/`.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use std::fmt::Display;

/// What an error underlines.
pub(super) trait Offender {
    fn error(self, message: String) -> syn::Error;
}

impl Offender for Span {
    fn error(self, message: String) -> syn::Error {
        syn::Error::new(self, message)
    }
}

impl<T: ToTokens> Offender for &T {
    fn error(self, message: String) -> syn::Error {
        syn::Error::new_spanned(self, message)
    }
}

/// Keeps the first error, while parsing goes on to learn the op's signature.
#[derive(Default)]
pub(super) struct First(Option<syn::Error>);

impl First {
    pub fn add(&mut self, error: syn::Error) {
        self.0.get_or_insert(error);
    }

    pub fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.add(error)).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn into_tokens(self) -> TokenStream {
        self.0
            .map(syn::Error::into_compile_error)
            .unwrap_or_default()
    }
}

macro_rules! mistakes {
    ($($name:ident($($detail:ident),*) $message:literal)*) => {
        $(pub(super) fn $name(at: impl Offender $(, $detail: impl Display)*) -> syn::Error {
            at.error(format!($message))
        })*

        /// The name and the message template of every error.
        pub const MISTAKES: &[(&str, &str)] = &[$((stringify!($name), $message)),*];
    };
}

mistakes! {
    // The signature.
    not_a_function() "`#[op]` goes on a function with a body"
    unknown_option() "`#[op]` takes `helper`, `crate = path`, or both"
    function_qualifier(word) "an op is a plain `fn`: remove `{word}`"
    reserved_suffix(suffix) "names that end in `{suffix}` belong to generated methods: choose another"
    reserved_name(name) "tensors already have a method `{name}`: choose another name"
    unsupported_generic() "an op is generic over element types only, as in `T: Float`"
    unsupported_bound(name) "give `{name}` exactly one bound: `Float`, `Int`, `Num` or `Element`"
    unsupported_argument() "an argument is a name and a type, as in `x: T`, and only a helper's may be a pattern"
    duplicate_argument(name) "there is already an argument `{name}`: rename one"
    unsupported_type() "expected a type parameter, `bool`, an integer, or a float from `F8E4M3` to `f64`, by its own name: write an alias out, pass a struct's fields one by one, and pass an enum or a string as an integer"
    compound_operand() "a tensor has one number in each element, so only a helper takes or gives this: use an argument or a result for each item, or mark the function `#[op(helper)]`"
    compound_row_result() "a row op gives numbers, alone or in one tuple: give each item a place of its own there"
    unknown_argument_attribute() "an argument takes at most one attribute: `#[param]` or `#[index]`"
    mutable_scalar() "only a tensor can be updated: remove the attribute or the `&mut`"
    index_type() "an `#[index]` has the type `u64` or `usize`"
    index_axis() "an `#[index]` takes one axis, as a whole literal: write `#[index(-1)]` for the last, or `#[index]` to count along all of them"
    table_without_param() "a table gets no gradient, and is declared so: add `#[param]`"
    misplaced_table() "a table holds numbers, is only read, and is a whole argument: write `#[param] table: &[T]`"
    missing_receiver() "the first argument is the method's receiver: put a tensor input first, or use `#[op(helper)]`"
    missing_output() "an op needs an output: add a return type or a `&mut` argument"
    too_many_operands(limit) "an op has at most {limit} arguments and outputs: split it"
    row_argument() "an op takes at most one row, after its first argument, written plainly as `row: Row`"
    per_row_without_row() "a `PerRow` has one value for each row, and this op has none: add an argument `row: Row`"
    per_row_attribute() "a `PerRow` is a tensor: remove the attribute, or the `PerRow`"

    // The attributes.
    malformed_attribute(form) "write this attribute as `{form}`"
    unknown_argument(name) "the op has no argument `{name}`"
    example_arguments(count) "an example gives a value for each argument, and this op has {count}"
    example_results(count) "an example gives a value for each output, and this op has {count}: write several as a tuple"
    example_lengths(expected, found) "an example is one row, and an earlier array makes it {expected} long, but this has {found}: give them one length"
    example_array(what) "{what} has one value for the whole row: write a lone number"
    reference_on_row() "a `#[reference]` is a function of one element, so a row op can't have one: give whole rows with `#[example]`"
    repeated_attribute(what) "{what} is given twice: remove one"
    require_on_tensor(name) "`#[require]` is checked once for each call, so it can't name `{name}`: name only `#[param]` arguments"
    require_on_items() "`#[require]` can't read a table's items, which may be on another device: use only `len` and `is_empty`"
    grad_and_no_grad() "`#[no_grad]` contradicts this gradient: remove one"
    grad_of_compound(name) "a rule is for one number, and `{name}` has several: move it to a helper that takes them one by one"
    grad_without_floats(rule) "`#[{rule}]` is for a float argument of an op that returns a float and has no `&mut` argument"
    wrong_rule(written, wanted) "`#[grad]` gives an elementwise op's slope, and `#[backward]` a row op's gradient: write `#[{wanted}]` here, not `#[{written}]`"
    misplaced_short_body() "a short body is for an elementwise op whose first type parameter is `Float`: move it to such a helper, and call that"
    check_on_helper(name) "a helper has no tensor calls, so `#[{name}]` would do nothing: move it to the op that calls the helper"

    // The body.
    too_deep(limit) "expressions nest at most {limit} deep: name parts of this one with `let`"
    too_long(limit) "a body has at most {limit} operations, with each `for` over constants unrolled: count in a `while`, or split the op"
    too_many_calls(limit) "an op has at most {limit} operations, with those of every call counted: repeat a call with a loop"
    unsupported_expression(what, instead) "an op can't have {what}: {instead}"
    unsupported_item() "only `const` and `use` items go in an op: move this outside, and mark a function `#[op(helper)]`"
    unsupported_pattern() "a pattern in an op is a name, `_`, a literal, a constant, a range, `Some(..)`, `None`, a tuple, an array, or several with `|`: match an enum as an integer, and a struct as a tuple"
    refutable_pattern() "this pattern may not match: use `if let`, `match`, or `let .. else`"
    unlike_alternatives() "the alternatives of this pattern name different variables: give each its own arm"
    uncovered_values() "the arms aren't sure to cover every value of this: add `_ => ..`"
    else_goes_on() "the `else` of a `let` must leave: end it with `return`, `break` or `continue`"
    unsupported_macro() "the only macros in an op are `matches!(x, pattern)`, `if rare!(condition)`, `detach!(x)` and `polynomial!(x, [c0, c1, ..])`"
    unsupported_literal() "a literal in an op is a number of up to 64 bits, `true` or `false`"
    let_without_value() "give the variable its value here, as in `let y = if c {{ a }} else {{ b }};`"
    unknown_variable(name) "there is no variable `{name}` here; the name of a constant is in capitals"
    unknown_method(name) "an op can't call the method `{name}`: see the methods that the documentation of `#[op]` lists, or declare `fn {name}` with `#[op(helper)]` and call that as a function"
    op_as_method(name) "in a body, an op is called as a function: write `{name}(x, ..)`"
    unknown_function(name) "a type has no function `{name}` in an op: write a number as a literal, such as `1`, and convert one with `as`"
    unused_iterator() "an iterator in an op has `rev`, `enumerate`, `step_by`, `zip` and `map`, and goes straight into `for`, `fold`, `sum` or `product`: do anything else in a `for`"
    unknown_constant(name) "there is no constant `{name}` for this type: see `INFINITY`, `NEG_INFINITY`, `NAN`, `MIN`, `MAX`, `MIN_POSITIVE`, `EPSILON`, `MANTISSA_DIGITS` and `BITS`"
    argument_count(what, count) "{what} takes {count} here"
    not_callable() "only an op or a closure can be called, by its name or path"
    closure_as_value() "a closure stays where it is written, and can't be passed to an op, chosen or replaced: call it, and use its result"
    recursion() "an op can't call itself: use a loop"
    immutable(name) "`{name}` can't change: declare it with `let mut`, or as `mut {name}`"
    not_assignable() "only a variable, or an item of one, can be assigned to"
    missing_dereference(name) "`{name}` is a reference: write `*{name}`"
    needless_dereference() "only a `&mut` argument is assigned to through `*`: assign to a variable, or to an item by its index"
    misplaced_exit(word) "`{word}` can't leave an operand, an argument or a condition: work that out first, with `let`"
    nothing_to_leave(word) "there is no loop or label for this `{word}`: put it in one, outside any closure"
    endless_loop() "nothing ends this loop: add a `break` or a `return`"
    assignment_in_condition() "the condition of a `while` can't assign: move that into its body"
    misplaced_match() "a `match` on a type is the whole of a body: move it to a helper, and call that"
    match_pattern() "an arm is one type that the parameter can be, `Float`, `Int` or `_`; f16 and bf16 take the arm of `f32`"
    match_incomplete(dtype) "no arm covers `{dtype}`: add one, or `_`"
    mismatched_shape(expected, found) "expected {expected}, found {found}"
    no_such_item(count) "this has {count} items, numbered from 0"
    index_out_of_range(what) "this index is known to go outside {what}: check it, and the range of any `for` that it comes from"
    misused_table(what) "a table can't be {what}: index it, loop over it, use `get`, `len` or `is_empty`, or pass it to an op"
    overlapping_places() "this is already passed as `&mut` in the same call: pass a copy"
    bits_of_half() "`T`, f16 and bf16 are f32 in a body, so these are the 32 bits of an f32: for a half's own 16, write `bf16::to_bits(x)` or `bf16::from_bits(bits)`, or the same with `f16`"
    mismatched_types(expected, found) "expected `{expected}`, found `{found}`: convert it with `as {expected}`"
    expected_bool(found) "expected `bool`, found `{found}`: compare it, as in `x != 0`"
    wrong_class(what, class, found) "{what} needs {class}, but this is `{found}`: convert it with `as`"
    float_literal(found) "a decimal can't be `{found}`, which may not be a float: write a whole number, or use a float type"
    literal_out_of_range(dtype) "this literal doesn't fit in `{dtype}`: use a wider type"
    untyped_literal() "nothing gives this literal a type: add a suffix, as in `1.0_f32` or `1_u32`, or annotate its variable"
    lost_gradient(name, cause, rule) "the gradient of `{name}` is lost in {cause}, which has no derivative: add `#[{rule}({name} = ..)]` or `#[no_grad]` to this op"

    // Rows.
    misplaced_row(name) "`{name}` is no value: call `sum`, `mean`, `max`, `min`, `len` or `position` on it, or pass it to a row op"
    row_op_as_method(name) "a number's methods take no row: if `{name}` is a row op, write `{name}(x, ..)`"
    reduction_in_loop() "the whole row takes part in this, so it can't be in a loop whose count isn't a constant: use `for` over literals, `const`s or an array"
    reduction_in_branch() "the whole row takes part in this, but a condition before it may vary along the row: move it above the `if` or the `return`, and put the condition within its argument instead"
    varying_output() "this is a `PerRow`, but may vary along the row: reduce it, as with `row.sum` or `row.max`"
    varying_argument() "the callee needs one value here for the whole row, but this may vary along it: reduce it, as with `row.max`, or make it from `PerRow` inputs"
    too_many_between_reductions(limit) "at most {limit} values, adjoints included, pass into or out of the work between two reductions: split the op"
}
