//! Batches of values, applied in memory one after another and then written with one statement.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use witcell_core::Result;
use witcell_storage::store::KvBatch;

use crate::db::Db;
use crate::values::params;

/// The id of a space, and a key in it.
type Place<'a> = (i64, &'a str);

/// A space whose row the transaction has locked.
#[derive(Clone, Copy)]
pub(crate) struct Locked {
    pub id: i64,
    pub kv_bytes: i64,
}

struct Value<'a> {
    size: usize,
    /// `None` if it is longer than any value that is expected there.
    text: Option<Cow<'a, str>>,
}

#[derive(Default)]
pub(crate) struct Changes<'a> {
    /// Those of the batches' keys that have a value, as of the last batch that was applied.
    values: HashMap<Place<'a>, Value<'a>>,
    writes: BTreeMap<Place<'a>, Option<&'a str>>,
    /// The new `kv_bytes` of the spaces where that has changed.
    totals: HashMap<i64, i64>,
}

impl<'a> Changes<'a> {
    /// Reads what these batches depend on.
    pub async fn read(db: &mut Db, batches: impl IntoIterator<Item = (Locked, &'a KvBatch)>) -> Result<Self> {
        let mut wanted = BTreeMap::<Place<'a>, usize>::new();
        for (space, batch) in batches {
            // Escaping makes a text at most twice as long.
            let expected = batch.expect.iter().map(|(key, value)| (key, value.as_ref().map_or(0, |it| 2 * it.len())));
            for (key, size) in expected.chain(batch.writes.keys().map(|key| (key, 0))) {
                let longest = wanted.entry((space.id, key)).or_default();
                *longest = size.max(*longest);
            }
        }
        // The limit has each key looked up in the index, whatever the planner believes of the table's size.
        let select = "
            SELECT position, octet_length(value)::bigint, CASE WHEN octet_length(value) <= longest THEN value END
            FROM unnest($1::bigint[], $2::text[], $3::bigint[]) WITH ORDINALITY w (space, key, longest, position),
            LATERAL (SELECT value FROM kv WHERE space = w.space AND key = w.key LIMIT 1) found";
        let (spaces, keys): (Vec<_>, Vec<_>) = wanted.keys().copied().unzip();
        let found: Vec<(usize, usize, Option<String>)> =
            db.rows(select, params![spaces, keys, Vec::from_iter(wanted.values())]).await?;
        let values = found.into_iter().map(|(position, size, text)| {
            ((spaces[position - 1], keys[position - 1]), Value { size, text: text.map(Cow::Owned) })
        });
        Ok(Self { values: values.collect(), ..Self::default() })
    }

    /// The bytes that a batch would add, or `None` if its conditions do not hold. It fails over the space's quota.
    pub fn growth(&self, space: Locked, batch: &KvBatch) -> Result<Option<i64>> {
        let text = |value: &Value<'_>| value.text.as_deref().map(String::from).ok_or("it is too long to be expected");
        if batch.holds(|key| self.values.get(&(space.id, key)).map(text).transpose()) != Ok(true) {
            return Ok(None);
        }
        let before = self.totals.get(&space.id).copied().unwrap_or(space.kv_bytes);
        Ok(Some(batch.total_after(before, |key| self.values.get(&(space.id, key)).map(|it| it.size))? - before))
    }

    pub fn apply(&mut self, space: Locked, batch: &'a KvBatch, growth: i64) {
        for (key, text) in &batch.writes {
            self.writes.insert((space.id, key), text.as_deref());
            match text {
                Some(text) => self.values.insert((space.id, key), Value { size: text.len(), text: Some(text.into()) }),
                None => self.values.remove(&(space.id, key.as_str())),
            };
        }
        if growth != 0 {
            *self.totals.entry(space.id).or_insert(space.kv_bytes) += growth;
        }
    }

    pub async fn commit(self, db: Db) -> Result<()> {
        let write = "
            WITH writes AS (SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[]) w (space, key, value)),
            deleted AS (DELETE FROM kv WHERE ctid = ANY(ARRAY(
                SELECT (SELECT ctid FROM kv WHERE space = w.space AND key = w.key) FROM writes w WHERE value IS NULL))),
            counted AS (UPDATE spaces SET kv_bytes = ($5::bigint[])[array_position($4::bigint[], id)] WHERE id = ANY($4))
            INSERT INTO kv SELECT * FROM writes WHERE value IS NOT NULL
            ON CONFLICT (space, key) DO UPDATE SET value = excluded.value";
        let ((spaces, keys), texts): ((Vec<_>, Vec<_>), Vec<_>) = self.writes.into_iter().unzip();
        let (changed, totals): (Vec<_>, Vec<_>) = self.totals.into_iter().unzip();
        db.commit_after(write, params![spaces, keys, texts, changed, totals]).await
    }
}
