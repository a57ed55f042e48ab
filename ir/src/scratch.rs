//! Working memory for passes, taken from a bump allocator that the caller resets between functions.

use cranelift_entity::EntityRef;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub use bumpalo::Bump;

/// A vector in scratch memory.
pub type List<'a, T> = bumpalo::collections::Vec<'a, T>;

/// Never inlined: a pass runs once or twice in a small compile, so fetching its code costs more than a call.
#[inline(never)]
fn filled<V: Copy>(len: usize, value: V, scratch: &Bump) -> &mut [V] {
    scratch.alloc_slice_fill_copy(len, value)
}

/// A stable sort whose code all callers share. A slice's own sorts take several kilobytes for each type and key.
pub fn sort_by_number<T, K: Into<u64>>(items: &mut [T], mut key: impl FnMut(&T) -> K) {
    items.sort_by_cached_key(|item| key(item).into());
}

/// A value for each entity, in scratch memory. Entities made after the table have its default until they are set.
pub struct Table<'a, K, V> {
    items: &'a mut [V],
    default: V,
    scratch: &'a Bump,
    key: PhantomData<K>,
}

impl<'a, K: EntityRef, V: Copy> Table<'a, K, V> {
    /// A table with room for `len` entities, all `default`.
    pub fn new(len: usize, default: V, scratch: &'a Bump) -> Self {
        Self { items: filled(len, default, scratch), default, scratch, key: PhantomData }
    }

    /// A copy of the entry; the default for `NONE`.
    #[inline]
    pub fn get(&self, key: K) -> V {
        self[key]
    }

    #[cold]
    fn grow(&mut self, index: usize) -> &mut V {
        let items = filled(index + index / 2 + 8, self.default, self.scratch);
        items[..self.items.len()].copy_from_slice(self.items);
        self.items = items;
        &mut self.items[index]
    }
}

impl<K: EntityRef, V> Index<K> for Table<'_, K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        self.items.get(key.index()).unwrap_or(&self.default)
    }
}

impl<K: EntityRef, V: Copy> IndexMut<K> for Table<'_, K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        if key.index() < self.items.len() { &mut self.items[key.index()] } else { self.grow(key.index()) }
    }
}

/// A list for each entity, all in one slice.
pub struct Groups<'a, K, V> {
    starts: &'a [u32],
    items: &'a [V],
    key: PhantomData<K>,
}

impl<'a, K: EntityRef, V: Copy> Groups<'a, K, V> {
    /// Groups `pairs` by their keys, which are below `keys`. Each group keeps the order of `pairs`.
    pub fn new(keys: usize, pairs: &[(K, V)], scratch: &'a Bump) -> Self {
        let Some(&(_, filler)) = pairs.first() else { return Self { starts: &[], items: &[], key: PhantomData } };
        let starts = filled(keys + 1, 0u32, scratch);
        pairs.iter().for_each(|(key, _)| starts[key.index()] += 1);
        for key in 1..=keys {
            starts[key] += starts[key - 1];
        }
        let items = filled(pairs.len(), filler, scratch);
        for &(key, item) in pairs.iter().rev() {
            starts[key.index()] -= 1;
            items[starts[key.index()] as usize] = item;
        }
        Self { starts, items, key: PhantomData }
    }

    /// One entity's list.
    #[inline]
    pub fn get(&self, key: K) -> &'a [V] {
        match self.starts.get(key.index()..key.index() + 2) {
            Some(&[start, end]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}

/// Scratch memory that is enough for most functions, yet too little for `malloc` to map anew. One stage's then takes the
/// place of the last one's, so every pass works in the same few pages.
pub fn for_passes() -> Bump {
    Bump::with_capacity(96 << 10)
}
