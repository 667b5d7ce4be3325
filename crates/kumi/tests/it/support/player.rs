//! Lets a test play a member's model one reply at a time.

use kumi_testkit::{Block, Pending, Response, call, json};

use super::{World, assigned, complete};

/// A member whose request waits for the test's reply.
pub(crate) struct Player<'a> {
    world: &'a World,
    name: &'a str,
    open: Option<Pending>,
}

impl<'a> Player<'a> {
    pub(crate) fn new(world: &'a World, name: &'a str) -> Self {
        Self { world, name, open: None }
    }

    /// The member's open request, once it has come.
    pub(crate) fn request(&mut self) -> &Pending {
        self.open.get_or_insert_with(|| self.world.server.next(self.name))
    }

    /// Waits for the member's request, which must bring all of `words`.
    #[track_caller]
    pub(crate) fn hears(&mut self, words: &[&str]) -> &mut Self {
        let news = self.request().news();
        for word in words {
            assert!(news.contains(word), "{} did not hear {word:?} in:\n{news}", self.name);
        }
        self
    }

    /// Replies, and does not wait for what comes of it.
    pub(crate) fn says(&mut self, reply: impl Into<Response>) -> &mut Self {
        self.request();
        self.open.take().unwrap().reply(reply);
        self
    }

    /// Makes a call that must succeed, and returns its result.
    #[track_caller]
    pub(crate) fn does(&mut self, call: Block) -> String {
        let results = self.says(call).request().results();
        assert!(!results[0].is_error, "{}", results[0].text);
        results[0].text.clone()
    }

    /// Completes the task that it was given last.
    pub(crate) fn completes(&mut self) -> &mut Self {
        let task = assigned(self.request());
        self.says(complete(&task, "Done"))
    }

    /// Fails the task that it was given last.
    pub(crate) fn fails(&mut self, reason: &str) -> &mut Self {
        let task = assigned(self.request());
        self.says(call("TaskUpdate", json!({"taskId": task, "status": "failed", "result": reason})))
    }
}

pub(crate) fn read(path: &str) -> Block {
    call("Read", json!({"file_path": path}))
}

pub(crate) fn write(path: &str, text: &str) -> Block {
    call("Write", json!({"file_path": path, "content": text}))
}

pub(crate) fn edit(path: &str, old: &str, new: &str) -> Block {
    call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
}

pub(crate) fn bash(command: &str) -> Block {
    call("Bash", json!({"command": command}))
}

pub(crate) fn mail(to: &str, text: &str) -> Block {
    call("SendMessage", json!({"to": to, "message": text}))
}
