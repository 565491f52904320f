//! Values by their type, which is how capabilities keep state in a tenant, a plugin or a session.

use std::any::Any;
use std::sync::OnceLock;

/// A list that only grows, so that a value can be borrowed for as long as the list without a lock.
#[derive(Default)]
pub(crate) struct Extensions(OnceLock<Box<Node>>);

struct Node {
    value: Box<dyn Any + Send + Sync>,
    next: Extensions,
}

impl Extensions {
    pub fn get<T: Any>(&self) -> Option<&T> {
        std::iter::successors(self.0.get(), |node| node.next.0.get()).find_map(|node| node.value.downcast_ref())
    }

    /// If two threads make a value at once, both get the first.
    pub fn get_or_insert_with<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> &T {
        if let Some(value) = self.get() {
            return value;
        }
        let (mut value, mut list) = (Some(make()), self);
        loop {
            let append = || {
                Box::new(Node {
                    value: Box::new(value.take().expect("appending ends the loop")),
                    next: Self::default(),
                })
            };
            let node = list.0.get_or_init(append);
            match node.value.downcast_ref() {
                Some(value) => return value,
                None => list = &node.next,
            }
        }
    }

    /// Replaces the value of that type, if there is one.
    pub fn insert<T: Any + Send + Sync>(&mut self, value: T) {
        let next = std::mem::take(self);
        self.0 = Box::new(Node { value: Box::new(value), next }).into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_has_one_value() {
        let mut values = Extensions::default();
        assert_eq!((values.get_or_insert_with(|| 1u8), values.get_or_insert_with(|| "a")), (&1, &"a"));
        assert_eq!((values.get_or_insert_with(|| 2u8), values.get::<u16>()), (&1, None));
        values.insert(3u8);
        assert_eq!((values.get::<u8>(), values.get::<&str>()), (Some(&3), Some(&"a")));
    }
}
