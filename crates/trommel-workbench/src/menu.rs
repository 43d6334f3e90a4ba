//! What the page can open.

use serde_json::{Value, json};
use trommel::table::decode;
use trommel::{Inventory, Palette};

use crate::notice::Notice;
use crate::source::is_document;
use crate::{Bench, rows, uploads};

/// The file, and the examples. If the file is gone, the page still has the rest, and its own copy of that.
pub fn menu(bench: &Bench) -> Result<Value, Notice> {
    let (mut entries, mut missing) = (Vec::new(), None);
    if let Some(file) = &bench.setup.file {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        match bench.setup.folder.text(file) {
            Ok(text) => {
                entries.push(json!({"name": name, "text": text, "isExample": false, "path": file.to_string_lossy()}))
            }
            Err(cause) => missing = Some(cause),
        }
    }
    for (name, bytes) in bench.setup.examples {
        let text = decode(bytes).map_err(Notice::new)?;
        let is_graph = cfg!(feature = "graph") && is_document(name) && !Inventory::is_export(&text);
        if name.ends_with(".trm") && !name.contains("/parts/") || is_graph {
            entries.push(json!({"name": name, "text": text, "isExample": true}));
        }
    }
    Ok(json!({
        "entries": entries,
        "missing": missing,
        "largestUpload": uploads::LARGEST,
        "mostRows": rows::MOST,
        "stops": Palette::STOPS,
    }))
}
