//! Runs Metal source on the CPU, through g++ and the `metal_stdlib` beside this file.

use super::{Launch, whole};
use opsmith::__private::testing::report_skip;
use std::fs;
use std::process::Command;

/// Metal is C++ 14, and what C++ leaves undefined must stop the test.
const OPTIONS: &str = "-std=c++14 -pedantic-errors -ffp-contract=off -Wno-attributes \
    -fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error";

/// Lends its bytes to a kernel's parameter of any type.
const HOST: &str = r#"
extern "C" long read(int, void*, unsigned long);
extern "C" long write(int, const void*, unsigned long);
struct Bound {
    char* bytes;
    template <class T> operator T*() const { return (T*)bytes; }
    template <class T> operator const T&() const { return *(T*)bytes; }
};
"#;

pub fn is_available() -> bool {
    let include = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/export/launch/metal_stdlib"
    );
    let output = Command::new("g++")
        .args(["-fsyntax-only", "-xc++", include])
        .output();
    let is_available = output.is_ok_and(|output| output.status.success());
    if !is_available {
        assert!(
            std::env::var_os("OPSMITH_REQUIRE_DEVICES").is_none(),
            "running Metal source needs g++ 12 or later"
        );
        report_skip("running Metal source, because that needs g++ 12 or later");
    }
    is_available
}

pub fn run(launch: Launch) {
    let (mut memory, mut places, mut args) = (Vec::new(), Vec::new(), String::new());
    for (position, (binding, operand)) in launch.bindings().into_iter().enumerate() {
        // g++ ignores `[[buffer(n)]]`, so the parameters must be in the order of their bindings.
        assert!(binding == position && launch.source.contains(&format!("[[buffer({binding})]]")));
        args += &format!("Bound{{memory + {}}}, ", memory.len());
        places.extend(operand.map(|operand| (operand, memory.len())));
        memory.extend(operand.map_or_else(
            || launch.arguments(&[]),
            |operand| launch.operands[operand].bytes.clone(),
        ));
        memory.resize(memory.len().next_multiple_of(16), 0);
    }
    let (name, size, groups) = (launch.name(), memory.len(), launch.groups());
    let threads = whole(&launch.entry["group_size"]);
    let (header, call) = match launch.is_over_rows() {
        false => ("", format!("for (unsigned i = 0; i < {threads}; ++i) {name}({args}i, {threads}u);")),
        true => (
            include_str!("threadgroup.h"),
            format!(
                "static unsigned group;
    for (; group < {groups}; ++group)
        host::run_group([] {{ {name}({args}host::current, group, {groups}u); }}, {threads}, group % 2);"
            ),
        ),
    };
    let main = format!(
        "alignas(16) char memory[{size}];
int main() {{
    if (read(0, memory, {size}) != {size}) return 1;
    {call}
    return write(1, memory, {size}) != {size};
}}
"
    );

    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("metal_stdlib"), include_str!("metal_stdlib")).unwrap();
    fs::write(
        path("main.cpp"),
        format!("{header}{}{HOST}{main}", launch.source),
    )
    .unwrap();
    fs::write(path("input"), memory).unwrap();
    let mut compiler = Command::new("g++");
    let compiled = compiler
        .args(OPTIONS.split(' '))
        .args(["-isystem", ".", "main.cpp"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(
        compiled.status.success(),
        "{}",
        String::from_utf8_lossy(&compiled.stderr)
    );
    let ran = Command::new(path("a.out"))
        .stdin(fs::File::open(path("input")).unwrap())
        .output()
        .unwrap();
    assert!(ran.status.success(), "{name}: {}", ran.status);
    for (operand, start) in places {
        let bytes = &mut launch.operands[operand].bytes;
        let end = start + bytes.len();
        bytes.copy_from_slice(&ran.stdout[start..end]);
    }
}
