//! Notes that the user and an Agent keep together. Where no page is open, as under `witcell mcp`, this
//! worker answers the Agent itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use witcell_guest::agent::{self, Failure, State};

witcell_guest::worker!(Notes, additional_derives: [serde::Serialize, serde::Deserialize]);
witcell_guest::agent!(Notes);

#[derive(Default, Serialize, Deserialize)]
struct Notes {
    last_id: u32,
    notes: Vec<Note>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
enum Action {
    /// Adds a note.
    #[serde(rename = "note.add")]
    Add { title: String, text: Option<String> },
    /// Marks a note as done.
    #[serde(rename = "note.complete")]
    Complete { id: u32 },
    /// Deletes notes: all of these, or none if one does not exist.
    #[serde(rename = "note.delete")]
    Delete { ids: Vec<u32> },
}

impl State for Notes {
    type Action = Action;

    fn apply(&mut self, action: Action) -> Result<(), Failure> {
        match action {
            Action::Add { title, .. } if title.trim().is_empty() => {
                return Err(Failure::new("EMPTY_TITLE", "a note needs a title"));
            }
            Action::Add { title, text } => {
                self.last_id += 1;
                self.notes.push(Note { id: self.last_id, title, text: text.unwrap_or_default(), done: false });
            }
            Action::Complete { id } => {
                let position = self.position(id)?;
                self.notes[position].done = true;
            }
            Action::Delete { ids } => {
                for id in ids {
                    self.notes.remove(self.position(id)?);
                }
            }
        }
        Ok(())
    }

    fn view(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Entry<'a> {
            id: u32,
            title: &'a str,
            done: bool,
        }
        Vec::from_iter(self.notes.iter().map(|note| Entry { id: note.id, title: &note.title, done: note.done }))
    }
}

impl Notes {
    fn position(&self, id: u32) -> Result<usize, Failure> {
        let position = self.notes.iter().position(|note| note.id == id);
        position.ok_or_else(|| Failure::new("NOT_FOUND", format!("there is no note {id}")))
    }
}

impl Guest for Notes {
    fn search(query: String) -> Result<Vec<Note>, String> {
        let (query, mut notes) = (query.to_lowercase(), agent::load::<Notes>()?.notes);
        notes.retain(|note| [&note.title, &note.text].iter().any(|text| text.to_lowercase().contains(&query)));
        Ok(notes)
    }

    fn view() -> Result<Json, String> {
        Ok(Json { json_text: agent::view::<Notes>()?.to_string() })
    }

    fn act(event: String, payload: Json) -> Result<(), Refusal> {
        let payload = payload.json_text.parse().unwrap_or_default();
        agent::act::<Notes>(&event, &payload).map_err(|Failure { code, message, .. }| Refusal { code, message })
    }
}
