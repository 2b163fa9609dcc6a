//! A shader that finds out how an adapter behaves.

use super::{ENABLE_F64, library};

/// More steps than lavapipe lets an invocation take.
const LONG_LOOP: u32 = 70_000;

/// The source of the entry point `probe`, for one invocation. Binding 0 is a uniform zero, and
/// binding 1 is a word for [`Adapter::from_probe`].
pub fn probe_shader(has_f64: bool) -> String {
    let check = |float: &str, step: f64| {
        // One product serves two sums, as in an op, which may stop a compiler from fusing either.
        format!(
            "    {{
        let a = $hidden_{float}(1.0 + {step:e});
        let error = fma($apart_{float}(a), a, $neg_{float}($mul_{float}(a, a)));
        let beyond_one = fma($apart_{float}(a), a, $hidden_{float}(-1.0));
        fuses &= $equal_{float}(error, {step:e} * {step:e});
        fuses &= $equal_{float}(beyond_one, {step:e} * (2.0 + {step:e}));
    }}\n"
        )
    };
    let mut checks = check("f32", 2.0_f64.powi(-13));
    if has_f64 {
        checks += &check("f64", 2.0_f64.powi(-30));
    }
    let expected = (0..LONG_LOOP).fold(0_u32, |state, _| state.wrapping_mul(5).wrapping_add(1));
    let text = format!(
        "
@group(0) @binding(0) var<uniform> given_zero: u32;
@group(0) @binding(1) var<storage, read_write> found: u32;

@compute @workgroup_size(1)
fn probe() {{
    $zero = given_zero;
    var fuses = true;
{checks}    var state = 0u;
    for (var turn = 0u; turn < $zero + {LONG_LOOP}u; turn++) {{ state = 5u * state + 1u; }}
    found = u32(fuses) | (u32(state != {expected}u) << 1u);
}}
"
    );
    let directives = if has_f64 { ENABLE_F64 } else { "" };
    format!("{directives}{}", library::link(&text, "", false))
}

/// What is known of the adapter that will run a shader.
#[derive(Clone, Copy, Debug, Default)]
pub struct Adapter {
    /// Whether `fma` rounds once.
    pub fuses: bool,
    /// Whether it is software that doesn't fuse but has f64, in which `mul_add` and `/` of f32 are then the quickest.
    pub widens: bool,
    /// Whether it silently ends every loop once an invocation has taken too many steps.
    pub cuts_loops: bool,
}

impl Adapter {
    /// Reads the word that the probe wrote.
    pub fn from_probe(word: u32) -> Self {
        Self {
            fuses: word & 1 != 0,
            widens: false,
            cuts_loops: word & 2 != 0,
        }
    }
}
