//! What the compiler says of a mistake. To accept new output, set `TRYBUILD=overwrite`.

use opsmith_lang::front::MISTAKES;
use std::fs;
use std::path::Path;

#[test]
fn mistakes_are_reported() {
    trybuild::TestCases::new().compile_fail("tests/ui/fail/*.rs");
}

fn cases() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ui/fail"))
}

#[test]
fn every_message_has_a_case() {
    for (name, template) in MISTAKES {
        let output = fs::read_to_string(cases().join(format!("{name}.stderr"))).unwrap_or_default();
        // The fixed words of the message are at even places, between its `{details}`.
        let template = template.replace("{{", "{}").replace("}}", "{}");
        for words in template.split(['{', '}']).step_by(2) {
            assert!(
                output.contains(words),
                "tests/ui/fail/{name}.stderr lacks `{words}`"
            );
        }
    }
}

#[test]
fn one_mistake_gives_one_error() {
    let mut seen = 0;
    for path in fs::read_dir(cases())
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path
            .extension()
            .is_some_and(|extension| extension == "stderr")
        {
            let output = fs::read_to_string(&path).unwrap();
            // A standard op that isn't imported is missing both as a trait and as a function.
            let expected =
                1 + usize::from(path.ends_with("rustc_unknown_standard_function.stderr"));
            assert_eq!(
                output
                    .lines()
                    .filter(|line| line.starts_with("error"))
                    .count(),
                expected,
                "{}",
                path.display()
            );
            seen += 1;
        }
    }
    assert!(seen >= MISTAKES.len());
}
