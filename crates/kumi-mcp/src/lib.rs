//! Kumi's client for Model Context Protocol servers.
