//! What the GPU devices share.
