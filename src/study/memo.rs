//! Work that a study asks for again and again, done once.

use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

/// What each variation of a scenario gave.
pub struct Memo<K, V>(Mutex<FxHashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    /// What `work` gave for this `key`. A thread that asks while another is at it waits for that one's result.
    pub fn get(&self, key: K, work: impl FnOnce() -> V) -> V {
        let result = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        result.get_or_init(work).clone()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::study::sweep::in_parallel;

    #[test]
    fn threads_that_ask_for_the_same_work_share_it() {
        let (memo, calls) = (Memo::default(), AtomicUsize::new(0));
        let square = |number: usize| {
            calls.fetch_add(1, Ordering::Relaxed);
            std::thread::yield_now();
            number * number
        };
        let squares = in_parallel(40, 4, |index| Ok(memo.get(index / 10, || square(index / 10)))).unwrap();
        assert_eq!((squares.iter().sum::<usize>(), calls.into_inner()), (10 * (1 + 4 + 9), 4));
    }
}
