use opsmith::prelude::*;

#[op(helper)]
fn g0<T: Float>(x: T) -> T {
    x * x + 0.1
}

#[op(helper)]
fn g1<T: Float>(x: T) -> T {
    g0(g0(g0(g0(g0(g0(g0(g0(x))))))))
}

#[op(helper)]
fn g2<T: Float>(x: T) -> T {
    g1(g1(g1(g1(g1(g1(g1(g1(x))))))))
}

#[op(helper)]
fn g3<T: Float>(x: T) -> T {
    g2(g2(g2(g2(g2(g2(g2(g2(x))))))))
}

#[op(helper)]
fn g4<T: Float>(x: T) -> T {
    g3(g3(g3(g3(g3(g3(g3(g3(x))))))))
}

#[op(helper)]
fn g5<T: Float>(x: T) -> T {
    g4(g4(g4(g4(g4(g4(g4(g4(x))))))))
}

#[op(helper)]
fn g6<T: Float>(x: T) -> T {
    g5(g5(g5(g5(g5(g5(g5(g5(x))))))))
}

#[op(helper)]
fn g7<T: Float>(x: T) -> T {
    g6(g6(g6(g6(g6(g6(g6(g6(x))))))))
}

#[op(helper)]
fn g8<T: Float>(x: T) -> T {
    g7(g7(g7(g7(g7(g7(g7(g7(x))))))))
}

fn main() {}
