//! The interface's program of gradients, which borrows where it need not.

#[allow(clippy::needless_borrows_for_generic_args)]
#[path = "interface/gradients.rs"]
mod gradients;
