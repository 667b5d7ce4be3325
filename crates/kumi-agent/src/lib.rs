//! One Kumi member's loop, conversation and work tools.
