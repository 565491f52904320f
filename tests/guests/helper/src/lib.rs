//! Uses the SDK's Agent helper, with every shape of action and every way to fail.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use witcell_guest::agent::{self, Failure, Picture, State};

witcell_guest::worker!(Counter);
witcell_guest::agent!(Counter);

#[derive(Default, Serialize, Deserialize)]
struct Counter {
    count: u32,
    padding: String,
    png: Vec<u8>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// Adds to the count.
    Add {
        amount: u32,
    },
    /// Starts again.
    Reset,
    Pad(usize),
    Spoil,
    Panic,
}

impl State for Counter {
    type Action = Action;

    fn apply(&mut self, action: Action) -> Result<(), Failure> {
        match action {
            Action::Add { amount } => self.count += amount,
            Action::Reset => self.count = 0,
            Action::Pad(size) => self.padding = "x".repeat(size),
            Action::Spoil => {
                self.count = 999;
                return Err(Failure::new("SPOILED", "\0".repeat(9000)));
            }
            Action::Panic => panic!("a secret"),
        }
        Ok(())
    }

    fn view(&self) -> impl Serialize {
        (self.count, &self.padding)
    }

    fn capture(&self, _: &str, _: u32) -> Result<Picture, String> {
        Some(self.picture()).filter(|picture| !picture.png.is_empty()).ok_or("nothing is painted".into())
    }
}

impl Counter {
    fn picture(&self) -> Picture {
        Picture { png: self.png.clone(), width: 3, height: 2 }
    }
}

impl exports::test::helper::counter::Guest for Counter {
    fn bump() -> Result<u32, String> {
        Ok(agent::update(|state: &mut Self| {
            state.count += 1;
            Ok(state.count)
        })?)
    }

    fn undocumented() {}
}

impl Guest for Counter {
    fn paint(png: Vec<u8>) -> Result<(), String> {
        Ok(agent::update(|state: &mut Self| {
            state.png = png.clone();
            Ok(())
        })?)
    }
}

impl exports::inline::Guest for Counter {
    fn ask(message: String) -> Result<(), String> {
        Ok(agent::trigger_with(&message, "canvas", Some(&agent::load::<Self>()?.picture()))?)
    }
}
