//! Source that stands alone, for use without the runtime.
