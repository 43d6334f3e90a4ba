//! The files that have been dropped on the page. They stay in memory.

use std::collections::VecDeque;
use std::path::Path;

use serde_json::{Value, json};
use trommel::Inventory;
use trommel::table::{Contents, Data, Format, decode};

use crate::notice::Notice;

/// The bytes of the largest upload, and of any other request. Each is held in memory whole.
pub const LARGEST: usize = 64 << 20;
/// Past either of these, those that have not been used for longest are forgotten. There is room for a model with
/// several of the largest tables, while memory stays bounded however many files are dropped.
const MOST_BYTES: usize = 4 * LARGEST;
const MOST_FILES: usize = 256;

#[derive(Default)]
pub struct Uploads {
    /// With their ids, the least recently used first.
    kept: VecDeque<(u64, Contents)>,
    last_id: u64,
}

/// It may be broken, and is then opened to be mended.
fn is_meant_as_document(text: &str) -> bool {
    match serde_json::from_str::<Value>(text) {
        Ok(json) => json["entryPoint"].is_string() || json["functions"][0]["nodes"].is_array(),
        Err(_) => text.contains("entryPoint") || text.contains("\"functions\"") && text.contains("\"nodes\""),
    }
}

impl Uploads {
    fn keep(&mut self, name: String, bytes: Vec<u8>) -> u64 {
        self.last_id += 1;
        self.kept.push_back((self.last_id, Contents { name, part: None, bytes }));
        while self.kept.len() > MOST_FILES || self.bytes() > MOST_BYTES {
            self.kept.pop_front();
        }
        self.last_id
    }

    fn bytes(&self) -> usize {
        self.kept.iter().map(|(_, contents)| contents.bytes.len()).sum()
    }

    /// Gives the text of a model or a document back. Anything else is kept as data, an inventory as its table, with
    /// its main stats as they are and at their top level.
    pub fn take_in(&mut self, name: String, bytes: Vec<u8>, after: u64) -> Result<Value, Notice> {
        self.last_id = self.last_id.max(after);
        let unreadable = |cause: &dyn std::fmt::Display| Notice::new(format!("cannot read {name}: {cause}"));
        let is_model = name.to_lowercase().ends_with(".trm");
        if is_model || Format::of(Path::new(&name)) == Format::Json {
            let text = decode(&bytes).map_err(|cause| unreadable(&cause))?;
            if is_model || is_meant_as_document(&text) {
                return Ok(json!({"text": text}));
            }
            if Inventory::is_export(&text) {
                let Inventory { csv, caveat, misreads, .. } =
                    Inventory::import(&text, false).map_err(|it| unreadable(&it))?;
                let maxed = Inventory::import(&text, true).ok();
                let id = self.keep(format!("{name}.csv"), csv.into());
                let maxed_id = maxed.map(|maxed| self.keep(format!("{name}.csv"), maxed.csv.into()));
                return Ok(
                    json!({"id": id, "maxedId": maxed_id, "isInventory": true, "caveat": caveat, "misreads": misreads}),
                );
            }
        }
        Ok(json!({"id": self.keep(name, bytes)}))
    }

    pub fn get(&mut self, id: u64, part: Option<&str>) -> Option<Data> {
        let place = self.kept.iter().position(|(own, _)| *own == id)?;
        let (_, contents) = self.kept.remove(place)?;
        let data = Contents { part: part.map(str::to_owned), ..contents.clone() }.into();
        self.kept.push_back((id, contents));
        Some(data)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_in_use_outlasts_later_ones() {
        let mut uploads = Uploads::default();
        let [used, idle] = [(); 2].map(|()| uploads.keep("a.csv".into(), vec![0; LARGEST]));
        for _ in 0..3 {
            assert!(uploads.get(used, None).is_some());
            uploads.keep("b.csv".into(), vec![0; LARGEST]);
        }
        assert!(uploads.get(used, None).is_some() && uploads.get(idle, None).is_none());
    }
}
