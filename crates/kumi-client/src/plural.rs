//! Words a number of things for a user.

/// Such as `1 task` or `3 tasks`.
pub fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}
