//! The one source of chance.

use std::ops::RangeInclusive;
use std::time::Duration;

use parking_lot::Mutex;

pub(super) struct Dice(Mutex<fastrand::Rng>);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(Mutex::new(fastrand::Rng::with_seed(seed)))
    }

    pub(super) fn roll(&self, range: RangeInclusive<u64>) -> u64 {
        self.0.lock().u64(range)
    }

    pub(super) fn chance(&self, percent: u64) -> bool {
        self.roll(1..=100) <= percent
    }

    pub(super) fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.0.lock().usize(..choices.len())].clone()
    }

    /// One of `choices`, if there are any.
    pub(super) fn any<T>(&self, choices: impl Iterator<Item = T>) -> Option<T> {
        self.0.lock().choice(choices.collect::<Vec<_>>())
    }

    /// A delay of up to `longest` milliseconds. Most are tiny, because races need ties.
    pub(super) fn delay(&self, longest: u64) -> Duration {
        Duration::from_millis(self.roll(0..=self.pick(&[0, 2, longest / 10, longest])))
    }
}
