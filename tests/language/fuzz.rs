//! Whatever the tokens, the macro ends, doesn't panic, and gives Rust with at most one error.

use fastrand::Rng;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

const SOURCES: [&str; 13] = [
    include_str!("../natural/control.rs"),
    include_str!("../natural/values.rs"),
    include_str!("../natural/signatures.rs"),
    include_str!("../natural/rows.rs"),
    include_str!("bodies.rs"),
    include_str!("gradients.rs"),
    include_str!("../interface/language.rs"),
    include_str!("../interface/rows.rs"),
    include_str!("../../examples/dropout.rs"),
    include_str!("../../src/ops/norms.rs"),
    include_str!("../../src/ops/softmaxes.rs"),
    include_str!("../../src/ops/division.rs"),
    include_str!("../../src/methods/mod.rs"),
];

/// The declarations in the sources, without their `#[op]`.
fn declarations() -> Vec<TokenStream> {
    let items = SOURCES
        .iter()
        .flat_map(|source| syn::parse_file(source).unwrap().items)
        .flat_map(|item| match item {
            syn::Item::Macro(twice) if twice.mac.path.is_ident("twice") => {
                twice.mac.parse_body::<syn::File>().unwrap().items
            }
            other => vec![other],
        });
    let declarations = items.filter_map(|item| {
        let syn::Item::Fn(mut function) = item else {
            return None;
        };
        let position = function
            .attrs
            .iter()
            .position(|attribute| attribute.path().is_ident("op"))?;
        function.attrs.drain(..=position);
        Some(quote::quote!(#function))
    });
    declarations.collect()
}

fn flatten(tokens: TokenStream, all: &mut Vec<TokenTree>) {
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            flatten(group.stream(), all);
        }
        all.push(token);
    }
}

/// Changes about one token in `rarity`, mostly to another of its kind so that much still parses.
fn mutate(tokens: TokenStream, pool: &[TokenTree], rarity: usize, random: &mut Rng) -> TokenStream {
    let mut mutated = Vec::new();
    for token in tokens {
        if random.usize(..rarity) != 0 {
            mutated.push(match token {
                TokenTree::Group(group) => Group::new(
                    group.delimiter(),
                    mutate(group.stream(), pool, rarity, random),
                )
                .into(),
                other => other,
            });
            continue;
        }
        let choice = random.u8(..8);
        let mut others = std::iter::repeat_with(|| pool[random.usize(..pool.len())].clone());
        match choice {
            0 => {}
            1 => mutated.extend([others.next().unwrap(), token]),
            _ => mutated.extend(
                others
                    .find(|other| std::mem::discriminant(other) == std::mem::discriminant(&token)),
            ),
        }
    }
    mutated.into_iter().collect()
}

fn on_stack<R: Send>(bytes: usize, run: impl FnOnce() -> R + Send) -> std::thread::Result<R> {
    let thread = std::thread::Builder::new().stack_size(bytes);
    std::thread::scope(|scope| thread.spawn_scoped(scope, run).unwrap().join())
}

/// Expands on a stack of rustc's size, and gives the error.
fn expand(options: &str, function: &str) -> Option<String> {
    let expand = || {
        opsmith_lang::front::expand(options.parse().unwrap(), function.parse().unwrap()).to_string()
    };
    let check = |output: String| {
        syn::parse_file(&output).unwrap_or_else(|error| panic!("the output isn't Rust: {error}"));
        // That of a refused signature isn't an item, but stands for a type.
        let errors = output.split("compile_error ! {").skip(1);
        let mut errors = errors.map(|rest| rest.split_inclusive("\" }").take(1).collect());
        let error = errors.next();
        assert_eq!(errors.next(), None);
        error
    };
    // rustc grows its stack to parse the output, which syn can't.
    on_stack(8 << 20, expand)
        .and_then(|output| on_stack(32 << 20, || check(output)))
        .unwrap_or_else(|_| panic!("on #[op({options})] {function}"))
}

fn rounds() -> usize {
    std::env::var("OPSMITH_FUZZ_ROUNDS").map_or(2500, |rounds| rounds.parse().unwrap())
}

#[test]
fn mutated_declarations() {
    let (declarations, mut pool, mut random) = (declarations(), Vec::new(), Rng::with_seed(1));
    declarations
        .iter()
        .for_each(|declaration| flatten(declaration.clone(), &mut pool));
    let mut errors = std::collections::HashSet::new();
    for _ in 0..rounds() {
        let (original, mut own) = (random.choice(&declarations).unwrap(), Vec::new());
        flatten(original.clone(), &mut own);
        let pool = if random.bool() { &pool } else { &own };
        let mutated = mutate(original.clone(), pool, own.len() * 2 / 3, &mut random).to_string();
        // Some neighbours print as a comment or a bad literal.
        if mutated.parse::<TokenStream>().is_ok() {
            errors.insert(expand(["", "helper"][random.usize(..2)], &mutated));
        }
    }
    assert!(
        errors.contains(&None) && errors.len() > 100,
        "the mutations reach too little: {errors:?}"
    );
}

#[test]
fn random_tokens() {
    let (mut pool, mut random) = (Vec::new(), Rng::with_seed(2));
    declarations()
        .into_iter()
        .for_each(|declaration| flatten(declaration, &mut pool));
    for _ in 0..rounds() / 5 {
        let mut soup = |most: usize| {
            let tokens =
                (0..random.usize(..most)).map(|_| format!("{} ", pool[random.usize(..pool.len())]));
            Group::new(
                Delimiter::None,
                tokens.collect::<String>().parse().unwrap_or_default(),
            )
            .to_string()
        };
        assert!(expand(&soup(3), &soup(20)).is_some());
        expand(
            "",
            &format!("#[grad({})] fn f<T: Float>(x: T) -> T {{ x }}", soup(6)),
        );
        expand("", &format!("fn f<T: Float>(x: T) -> T {{ {} }}", soup(12)));
    }
}

fn body(text: &str) -> Option<String> {
    expand("", &format!("fn f<T: Float>(x: T) -> T {{ {text} }}"))
}

#[test]
fn deep_nesting_is_refused_before_it_overflows_the_stack() {
    let shapes = [
        ("(", ")"),
        ("{", "}"),
        ("[", "]"),
        ("-", ""),
        ("!", ""),
        ("& ", ""),
        ("x + ", ""),
        ("x = ", ""),
        ("", ".sin()"),
        ("", " as T"),
        ("return ", ""),
        ("|a, b| ", ""),
        ("sin(", ")"),
        ("if x > 0.0 { x } else ", ""),
        ("if ", " { x } else { x }"),
        ("", "()"),
        (".. ", ""),
        ("match x { _ => ", " }"),
        ("loop { break ", " }"),
        ("'a: { ", " }"),
        ("", ".iter().rev()"),
        ("", ".map(relu).unwrap_or(x)"),
        ("", "[0].0"),
        ("Some(", ")"),
        ("break ", ""),
        ("< ", " >::X"),
        ("", "?"),
    ];
    for (before, after) in shapes {
        for depth in [130, 165, 250, 340, 500, 1020, 3000] {
            let error = body(&format!(
                "{}{{ x }}{}",
                before.repeat(depth),
                after.repeat(depth)
            ));
            // Parentheses aren't a level of an expression, but too many are still refused.
            assert!(error.is_some(), "{before} {after} {depth}");
        }
    }
    for nested in [
        "A<B, ", "& *mut ", "fn() -> ", "*const ", "dyn A<", "&mut ", "A<{1}, ",
    ] {
        for depth in [140, 165, 250, 340, 500, 1020, 3000] {
            assert!(body(&format!("let y: {} T = x; y", nested.repeat(depth))).is_some());
        }
    }
}

#[test]
fn the_limits_are_as_documented() {
    let sum = |terms: usize| body(&vec!["x"; terms].join(" + "));
    assert_eq!(sum(128), None);
    assert!(sum(130).is_some_and(|error| error.contains("at most 128 deep")));
    assert_eq!(
        body(&format!("{}{{ x }}", "if x > 0.0 { x } else ".repeat(120))),
        None
    );
    assert_eq!(
        body(&format!("{}x", "if x > 0.0 { return x; } ".repeat(200))),
        None
    );
    assert!(
        body("let again = |f| f(f); again(again)").is_some_and(|error| error.contains("128 deep"))
    );
    let scatter =
        "let mut b = [x; 127]; for (i, v) in [x; 127].iter().enumerate() { b[i] *= v; } b[9]";
    assert_eq!(body(scatter), None);
    let doubling = "let f = |v| f(f(v));".repeat(40);
    assert!(
        body(&format!("let f = |v| v * x; {doubling} f(x)"))
            .is_some_and(|error| error.contains("10000 operations"))
    );
    let steps = |count: usize| {
        body(&format!(
            "let mut y = x; for _ in 0..{count} {{ y *= x; }} y"
        ))
    };
    assert_eq!(steps(10_000), None);
    assert!(steps(10_001).is_some_and(|error| error.contains("at most 10000 operations")));
    assert!(
        body(&format!(
            "let y = (x, x); {} x",
            "let y = (y, y);".repeat(100)
        ))
        .is_some()
    );
}
