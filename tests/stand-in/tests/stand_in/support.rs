//! Small kernels and buffers.

use cuda_stand_in::{Code, Launch, Module, Result, memory};

/// The PTX of a kernel `test` that runs `body` with its argument in `a`.
///
/// It has registers of 16 bits (`h`), 32 (`r`, `s`) and 64 (`d`), and predicates (`p`, `q`).
pub fn kernel(declarations: &str, body: &str) -> String {
    format!(
        ".version 9.0
        .target sm_90
        .address_size 64
        {declarations}
        .visible .entry test(.param .u64 argument) {{
            .reg .b16 h;
            .reg .b32 r, s;
            .reg .b64 a, d;
            .reg .pred p, q;
            ld.param.u64 a, [argument];
            {body};
            ret;
        }}"
    )
}

pub fn launch(ptx: &str, shape: Launch, argument: u64) -> Result {
    Module::load(0, ptx)?
        .kernel("test")?
        .launch(&shape, &[&argument.to_le_bytes()])
}

pub fn threads(count: u32) -> Launch {
    Launch {
        block: [count, 1, 1],
        ..Launch::default()
    }
}

pub fn upload(words: &[u64]) -> u64 {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let address = memory::allocate(0, bytes.len()).unwrap();
    memory::write(0, address, &bytes).unwrap();
    address
}

pub fn download(address: u64, words: usize) -> Vec<u64> {
    let bytes = memory::read(0, address, 8 * words).unwrap();
    bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u64::from_le_bytes)
        .collect()
}

/// Repeatable, well-mixed bits.
pub fn random_words(count: usize) -> Vec<u64> {
    let mix = |index: u64| {
        let round = |bits: u64, _| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (0..3).fold(index + 1, round).rotate_left(29)
    };
    (0..count as u64).map(mix).collect()
}

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T>, code: Code, cause: &str) {
    let Err(error) = outcome else {
        panic!("expected {code:?} with `{cause}`, but it succeeded");
    };
    assert!(
        error.code == code && error.cause.contains(cause),
        "expected {code:?} with `{cause}`, got {error}"
    );
}
