//! Notices a model that goes round in circles, and breaks the circle in steps.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use kumi_core::Input;
use kumi_journal::ToolOutput;
use kumi_model::ToolCall;

use crate::{Conduct, Failure};

/// After this many fruitless replies in a row, the member is told so.
const WARN_AFTER: u32 = 2;
/// After this many, it has to answer in words.
const SILENCE_AFTER: u32 = 3;
/// After this many it fails: some providers let a model call tools even when asked not to.
const FAIL_AFTER: u32 = 7;

/// A call, and what came of it.
pub(crate) struct Outcome<'a> {
    pub(crate) call: &'a ToolCall,
    pub(crate) conduct: Conduct,
    pub(crate) output: ToolOutput,
}

/// A reply is fruitless if it changed nothing, and each of its calls gave what it had given before.
#[derive(Debug, Default)]
pub(crate) struct Repeats {
    /// Hashes of the calls and results since the member last changed something.
    seen: HashSet<u64>,
    hasher: RandomState,
    fruitless: u32,
}

impl Repeats {
    /// Takes in the calls of one reply.
    pub(crate) fn check(&mut self, outcomes: &[Outcome<'_>]) -> Result<(), Failure> {
        let Some(first) = outcomes.first() else { return Ok(()) };
        self.fruitless += 1;
        for Outcome { call, conduct, output } in outcomes {
            if *conduct == Conduct::Acting && !output.is_error {
                self.seen.clear();
            }
            let hash = self.hasher.hash_one((&call.name, call.input.as_ref().ok(), output));
            if self.seen.insert(hash) {
                self.fruitless = 0;
            }
        }
        if self.fruitless >= FAIL_AFTER {
            return Err(Failure::Repeating(first.call.name.clone()));
        }
        Ok(())
    }

    /// What to tell the member before its next reply.
    pub(crate) fn warning(&self) -> Option<Input> {
        let text = match self.fruitless {
            WARN_AFTER => {
                "You are repeating calls, and their results have not changed. Do something else \
                 with what you know, or end your turn if you are waiting."
            }
            SILENCE_AFTER => {
                "You are still repeating calls. Make none now: say in words what you have found, \
                 or what is stopping you."
            }
            _ => return None,
        };
        Some(Input::from_kumi(text))
    }

    /// Whether the next reply may not call tools.
    pub(crate) fn demands_words(&self) -> bool {
        self.fruitless >= SILENCE_AFTER
    }
}
