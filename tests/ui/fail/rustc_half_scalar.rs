use opsmith::prelude::*;

fn main() {
    sin(bf16::ONE);
}
