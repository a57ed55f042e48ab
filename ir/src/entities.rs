//! Dense indexes into the tables of a module or a function body.

use cranelift_entity::{EntityRef, entity_impl, packed_option::ReservedValue};

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);

        impl $name {
            /// The index that names nothing, for tables where an `Option` would double the size.
            pub const NONE: Self = Self(u32::MAX);

            /// `None` for [`Self::NONE`].
            #[inline]
            pub fn some(self) -> Option<Self> {
                (!self.is_reserved_value()).then_some(self)
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::NONE
            }
        }
    )*};
}

entities! {
    /// An instruction, and the value it yields; or a block parameter or a constant.
    Value "v";
    /// A basic block.
    Block "block";
    /// One outgoing branch of a terminator.
    Edge "edge";
    /// A stack slot.
    Slot "slot";
    /// A mutable variable, until [`Builder::finish`](crate::Builder::finish) removes it.
    Var "var";
    /// A source function, as inlined at one place.
    Scope "scope";
    /// A function of a module.
    FuncId "func";
    /// A global of a module.
    GlobalId "global";
    /// A string in a module's arena. Equal strings of one module have equal handles.
    Str "str";
    /// Bytes in a module's arena.
    Data "data";
}

/// A run of consecutive values, such as the results of a call.
#[derive(Clone, Debug)]
pub struct Values(pub(crate) std::ops::Range<u32>);

impl Iterator for Values {
    type Item = Value;

    #[inline]
    fn next(&mut self) -> Option<Value> {
        self.0.next().map(|index| Value::new(index as usize))
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<Value> {
        self.0.nth(n).map(Value::from_u32)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl DoubleEndedIterator for Values {
    #[inline]
    fn next_back(&mut self) -> Option<Value> {
        self.0.next_back().map(Value::from_u32)
    }
}

impl ExactSizeIterator for Values {}
