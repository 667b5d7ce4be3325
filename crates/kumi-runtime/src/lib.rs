//! The host of a Kumi team: journal, dispatch, gates and control socket.
