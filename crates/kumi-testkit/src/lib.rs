//! A strict scripted model server for Kumi's tests and benchmarks.
