//! Compiles the oracle, which needs GCC's libquadmath.

fn main() {
    println!("cargo::rerun-if-changed=oracle");
    cc::Build::new()
        .file("oracle/oracle.c")
        // The formulas count on each operation being rounded as written.
        .flag("-ffp-contract=off")
        .flag("-fno-math-errno")
        .flag("-Wno-unused-parameter")
        .compile("oracle");
    println!("cargo::rustc-link-lib=quadmath");
}
