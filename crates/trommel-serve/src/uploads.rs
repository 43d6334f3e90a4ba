//! The files that have been dropped on the page. They stay in memory.

use std::collections::VecDeque;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use trommel::Inventory;
use trommel::table::{Contents, Data, Format, decode};

use crate::trouble::Trouble;

pub const LARGEST: usize = 64 << 20;
/// Past either of these, those that have not been used for longest are forgotten.
const MOST_BYTES: usize = 4 * LARGEST;
const MOST_FILES: usize = 256;

#[derive(Deserialize)]
pub struct Upload {
    name: String,
}

#[derive(Default)]
pub struct Uploads {
    kept: VecDeque<(u64, Contents)>,
    count: u64,
}

impl Uploads {
    fn keep(&mut self, name: String, bytes: Vec<u8>) -> u64 {
        self.count += 1;
        self.kept.push_back((self.count, Contents { name, part: None, bytes }));
        while self.kept.len() > MOST_FILES || self.kept.iter().map(|it| it.1.bytes.len()).sum::<usize>() > MOST_BYTES {
            self.kept.pop_front();
        }
        self.count
    }

    /// Gives the text of a model or a document back. Anything else is kept as data, an inventory as its table, with
    /// its main stats as they are and at their top level.
    pub fn take_in(&mut self, Upload { name }: Upload, bytes: Vec<u8>) -> Result<Value, Trouble> {
        let unreadable = |cause: &dyn std::fmt::Display| Trouble::new(format!("cannot read {name}: {cause}"));
        let is_model = name.to_lowercase().ends_with(".trm");
        if is_model || Format::of(Path::new(&name)) == Format::Json {
            let text = decode(&bytes).map_err(|cause| unreadable(&cause))?;
            if is_model || serde_json::from_str::<Value>(&text).is_ok_and(|json| json["entryPoint"].is_string()) {
                return Ok(json!({"text": text}));
            }
            if Inventory::is_export(&text) {
                let Inventory { csv, caveat, .. } = Inventory::import(&text, false).map_err(|it| unreadable(&it))?;
                let maxed = Inventory::import(&text, true).ok().map(|maxed| maxed.csv);
                let [id, maxed] =
                    [Some(csv), maxed].map(|csv| csv.map(|csv| self.keep(format!("{name}.csv"), csv.into())));
                return Ok(json!({"id": id, "maxedId": maxed, "isInventory": true, "caveat": caveat}));
            }
        }
        Ok(json!({"id": self.keep(name, bytes)}))
    }

    pub fn get(&mut self, id: u64, part: Option<&str>) -> Option<Data> {
        let used = self.kept.remove(self.kept.iter().position(|it| it.0 == id)?)?;
        let data = Contents { part: part.map(str::to_owned), ..used.1.clone() }.into();
        self.kept.push_back(used);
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
