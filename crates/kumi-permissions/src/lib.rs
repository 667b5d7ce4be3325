//! Decides what a Kumi member may do.
