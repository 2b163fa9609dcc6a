use opsmith::op;

#[op]
struct Snake;

fn main() {}
