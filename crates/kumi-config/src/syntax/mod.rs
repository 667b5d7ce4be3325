//! Turns files into text and text into plain values. Nothing here knows what a setting means.

pub(crate) mod frontmatter;
pub(crate) mod json;
pub(crate) mod shell;
pub(crate) mod spelling;
pub(crate) mod text;
pub(crate) mod yaml;
