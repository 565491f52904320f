//! Where in the input a decoder is, and how much it has taken.

use std::cell::{Cell, RefCell};
use std::fmt;

use serde::de;
use serde_json::json;
use witcell_error::text::clip;

use crate::value::{Allowance, Image, SMALL, Type};
use crate::{Error, ErrorCode, Result};

pub(super) struct Progress<'a, 'de> {
    pub image: RefCell<Image<'de>>,
    pub size: Cell<usize>,
    /// The size up to which nothing more need be checked.
    pub allowed: Cell<usize>,
    pub limit: usize,
    pub allowance: Allowance<'a>,
    /// Our own reason for stopping; serde's errors carry only text.
    pub refusal: Cell<Option<Error>>,
    /// Whether an error of the source is about one value, such as an object of a foreign type, and not about syntax.
    pub is_objects: bool,
}

/// One place in the input, and the type that belongs there.
#[derive(Clone, Copy)]
pub(super) struct Node<'a, 'de> {
    pub ty: &'a Type,
    pub step: Option<(&'a Node<'a, 'de>, Step<'a>)>,
    pub progress: &'a Progress<'a, 'de>,
}

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Node<'a, '_> {
    pub fn child(&'a self, step: Step<'a>, ty: &'a Type) -> Self {
        Self { ty, step: Some((self, step)), progress: self.progress }
    }

    fn path(&self) -> String {
        match self.step {
            None => String::new(),
            Some((parent, Step::Index(index))) => format!("{}[{index}]", parent.path()),
            Some((Node { step: None, .. }, Step::Key(key))) => clip(key, 120).into(),
            Some((parent, Step::Key(key))) => format!("{}.{}", parent.path(), clip(key, 120)),
        }
    }

    fn stop<E: de::Error>(&self, error: Error) -> E {
        self.progress.refusal.set(Some(error));
        E::custom("refused")
    }

    #[cold]
    pub fn refuse<E: de::Error>(&self, problem: impl fmt::Display) -> E {
        let path = self.path();
        let place = if path.is_empty() { "the input".into() } else { format!("`{path}`") };
        self.stop(
            Error::new(ErrorCode::InputInvalid, format!("{place}: {problem}")).with_details(json!({ "path": path })),
        )
    }

    #[cold]
    pub fn mismatch<E: de::Error>(&self, found: impl fmt::Display) -> E {
        self.refuse(format_args!("expected {}, found {found}", self.ty.expectation()))
    }

    /// Gives an error of the source this place, unless a place further in has it.
    #[cold]
    pub fn locate<E: de::Error>(&self, cause: E) -> E {
        match self.progress.refusal.take() {
            Some(refusal) => self.stop(refusal),
            None if self.progress.is_objects => self.mismatch(clip(&cause.to_string(), 200)),
            None => cause,
        }
    }

    #[inline]
    pub fn count<E: de::Error>(&self, bytes: usize) -> Result<(), E> {
        self.progress.size.update(|size| size + bytes);
        if self.progress.size.get() > self.progress.allowed.get() {
            self.progress.allow_more().map_err(|refusal| self.stop(refusal))?;
        }
        Ok(())
    }
}

impl Progress<'_, '_> {
    #[cold]
    fn allow_more(&self) -> Result<()> {
        if self.size.get() > self.limit {
            let message = format!("the input takes more than {} bytes once it is decoded", self.limit);
            return Err(Error::new(ErrorCode::PayloadTooLarge, message));
        }
        let next = (self.size.get() + SMALL).min(self.limit);
        (self.allowance)(next - self.allowed.replace(next))
    }
}
