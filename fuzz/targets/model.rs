//! Any text is a model or gets a diagnostic.
#![no_main]

use trommel::table::Contents;
use trommel::{Overrides, Script};

/// What every file that a model names holds.
const TABLE: &[u8] = b"name,slot,set,cost\nhat,head,Gale,2.5\nshoe,feet,Tide,4\nbelt,rope,Gale,\n";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let script = Script::from_text(text);
    // A constant loop is run as it is compiled, and may rightly take seconds.
    if script.inputs().is_err() || text.contains("while") {
        return;
    }
    let read = |_: &_| Ok(Contents { name: "table.csv".to_owned(), part: None, bytes: TABLE.to_vec() }.into());
    if let Ok(model) = script.compile(&Overrides::default().reader(read))
        && model.problem().space.size() > 0
        && model.problem().overruns.is_empty()
    {
        trommel::Explanation::new(&model, 0).expect("only a loop can fail");
    }
});
