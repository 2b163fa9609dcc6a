//! Conversions from and to ndarray, with no copy.
