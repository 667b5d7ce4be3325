//! Kumi's streaming clients for model providers.
