//! Typed places in vectors.

/// Declares a `u32` index that cannot be mixed up with another.
#[macro_export]
macro_rules! index_type {
    ($name:ident, $doc:literal) => {
        #[doc = $doc]
        #[derive(
            Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
        )]
        pub struct $name(pub u32);

        impl $name {
            pub const fn new(place: usize) -> Self {
                Self(place as u32)
            }

            pub const fn get(self) -> usize {
                self.0 as usize
            }
        }
    };
}
