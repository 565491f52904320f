//! Streams and futures in a signature, together called pipes.
//!
//! A guest has an index in place of each. The host sees a stream as the list of its items, and a future as its value.

use std::sync::Arc;

use super::layout::put_number;
use super::{Int, Type};

pub(crate) const MAX_PIPES: usize = 16;

#[derive(Debug)]
pub(crate) struct Pipe {
    /// Among those of its value, in the order of its type.
    pub position: usize,
    /// The fields and cases that lead to it.
    pub path: Vec<usize>,
    pub is_future: bool,
    pub item: Arc<Type>,
}

impl Pipe {
    pub fn is_bytes(&self) -> bool {
        !self.is_future && matches!(*self.item, Type::Int(Int::U8))
    }
}

/// The type of a function's parameters or of its result, if it has pipes.
#[derive(Debug)]
pub(crate) struct Piped {
    pub in_guest: Type,
    pub in_host: Type,
    pub pipes: Vec<Pipe>,
    /// Whether it is `tuple<stream<T>, future<result<_, E>>>`, which is how WIT has a stream fail. An operation with
    /// that returns `result<list<T>, E>`.
    pub has_ending: bool,
}

/// Writes one side's form of a pipe from the other's.
type Convert<'a, E> = dyn FnMut(&Pipe, &[u8], &mut [u8]) -> Result<(), E> + 'a;

impl Piped {
    /// The one stream whose items a caller can follow.
    pub fn followed(&self) -> Option<&Pipe> {
        let mut streams = self.pipes.iter().filter(|pipe| !pipe.is_future);
        streams.next().filter(|_| streams.next().is_none())
    }

    /// Converts a checked value's own bytes. What they point to stays as it is.
    pub fn to_guest<E>(&self, own: &[u8], pipe: &mut Convert<'_, E>) -> Result<Vec<u8>, E> {
        let mut out = vec![0; self.in_guest.layout().size];
        convert((&self.in_host, own), (&self.in_guest, &mut out), (&self.pipes, 0), pipe).map(|()| out)
    }

    pub fn to_host<E>(&self, own: &[u8], pipe: &mut Convert<'_, E>) -> Result<Vec<u8>, E> {
        let mut out = vec![0; self.in_host.layout().size];
        convert((&self.in_guest, own), (&self.in_host, &mut out), (&self.pipes, 0), pipe).map(|()| out)
    }

    /// From a value of `in_host` to one of the operation's `result`.
    pub fn fold_ending(&self, own: Vec<u8>, result: &Type) -> Vec<u8> {
        let (Type::Tuple(parts), true) = (&self.in_host, self.has_ending) else { return own };
        let ending = parts[1].ty.tagged().and_then(|ending| ending.read(parts[1].within(&own)));
        let (case, error) = ending.expect("it is a checked result");
        let payload = if case == 0 { parts[0].within(&own) } else { error.map_or(&[][..], |(_, bytes)| bytes) };
        let (mut out, tagged) = (vec![0; result.layout().size], result.tagged().expect("it is a result"));
        out[0] = case as u8;
        out[tagged.payload_at..][..payload.len()].copy_from_slice(payload);
        out
    }
}

/// `pipes` are those inside the value, which lies `depth` steps along their paths.
fn convert<E>(
    (from, own): (&Type, &[u8]),
    (to, out): (&Type, &mut [u8]),
    (pipes, depth): (&[Pipe], usize),
    pipe: &mut Convert<'_, E>,
) -> Result<(), E> {
    let below = |step: usize| {
        let (start, end) =
            (pipes.partition_point(|it| it.path[depth] < step), pipes.partition_point(|it| it.path[depth] <= step));
        (&pipes[start..end], depth + 1)
    };
    match (pipes, from, to) {
        ([], ..) => out.copy_from_slice(own),
        ([only], ..) if only.path.len() == depth => pipe(only, own, out)?,
        (_, Type::Record(from) | Type::Tuple(from), Type::Record(to) | Type::Tuple(to)) => {
            for (step, (from, to)) in from.iter().zip(to.iter()).enumerate() {
                let out = &mut out[to.offset..][..to.ty.layout().size];
                convert((&from.ty, from.within(own)), (&to.ty, out), below(step), pipe)?;
            }
        }
        _ => {
            let (from, to) = from.tagged().zip(to.tagged()).expect("no list has pipes");
            let (case, payload) = from.read(own).expect("it is checked");
            put_number(&mut out[..to.tag_size], case as u64);
            if let Some((payload, ty)) = payload.zip(to.payload(case)) {
                convert(payload, (ty, &mut out[to.payload_at..][..ty.layout().size]), below(case), pipe)?;
            }
        }
    }
    Ok(())
}
