//! Rust as people write it. Each body is compiled as plain Rust too, which judges the op, and the op's generated tests
//! then hold every device, and its gradient, to that.

/// Declares each function as an op, and again as it stands in a module `plain`.
macro_rules! twice {
    ($($(#[$attribute:meta])* fn $name:ident ($($args:tt)*) $(-> $Output:ty)? $body:block)*) => {
        $($(#[$attribute])* fn $name ($($args)*) $(-> $Output)? $body)*

        #[allow(clippy::all)]
        mod plain {
            #[allow(unused_imports)]
            use super::constants::*;
            $(pub fn $name($($args)*) $(-> $Output)? $body)*
        }
    };
}

/// Checks ops of two arguments against their plain selves, at every pair of some values.
macro_rules! assert_agree {
    ($first:expr, $second:expr => $($name:ident)*) => {$(
        for a in $first {
            for b in $second {
                let (found, expected) = ($name(a, b), plain::$name(a, b));
                assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{}({a}, {b})", stringify!($name));
            }
        }
    )*};
}

#[macro_use]
#[path = "../common/mod.rs"]
mod common;
mod control;
mod integers;
mod positions;
mod rows;
mod signatures;
mod tables;
mod values;
