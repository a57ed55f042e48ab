//! Runs independent jobs on all cores. Each job changes only its own item, so the result is the same as in a row.

use std::sync::Mutex;
use warpline_ir::scratch::Bump;

/// Calls `work` for each item, with scratch memory that belongs to the calling thread.
pub fn for_each<T: Send>(items: &mut [T], work: impl Fn(&mut T, &mut Bump) + Sync) {
    let threads = if items.len() > 1 { std::thread::available_parallelism().map_or(1, usize::from) } else { 1 };
    let helpers = threads.min(items.len()).saturating_sub(1);
    let queue = Mutex::new(items.iter_mut());
    let drain = || {
        let mut scratch = Bump::new();
        while let Some(item) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            work(item, &mut scratch);
        }
    };
    std::thread::scope(|scope| {
        // Where a thread cannot be started, this one does its share.
        (0..helpers).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, drain)));
        drain();
    });
}
