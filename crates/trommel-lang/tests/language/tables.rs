use trommel_lang::{Model, Overrides};

use crate::shown;

const GEAR: &str = "Name,slot,CRIT Rate,in,note\nCap,head,1.5,1,\nHelm,head,,2,4\nBoot,feet,0.25,3,n/a\n";

fn with_files(text: &str) -> Result<Model, String> {
    let folder = tempfile::tempdir().unwrap();
    let header = "table gear = \"gear.csv\"\nmatrix grid = \"grid.tsv\"\n";
    for (name, contents) in
        [("gear.csv", GEAR), ("grid.tsv", "1\t2\t3\n4\t5\t6.5\n"), ("m.trm", &format!("{header}{text}"))]
    {
        std::fs::write(folder.path().join(name), contents).unwrap();
    }
    Model::from_file(folder.path().join("m.trm"), &Overrides::default()).map_err(|error| error.to_string())
}

#[test]
fn rows_columns_and_cells() {
    let cases = [
        ("pick x from gear where slot == \"head\"\nshow x", "1:Cap 2:Helm"),
        ("let slot = 1\npick x from gear where slot in [\"feet\"] or `in` == 1\nshow x.`CRIT Rate` + x.in", "2.5 3.25"),
        ("pick x[2] from gear\nshow x.Name", "Cap,Helm Cap,Boot Helm,Boot"),
        ("pick x from gear\npick y from gear where `in` > 2\nshow x == y", "false false true"),
        ("pick x from 0..4\nshow gear[x].in + sum(gear.in)", "7 8 9 null"),
        ("pick x from gear\nshow count(row.slot == x.slot for row in gear)", "2 2 1"),
        ("pick x from gear where slot == \"hand\"\nshow x.in", ""),
        ("pick x from 0..3\nshow grid[x][2 - x]", "3.0 5.0 null"),
        ("pick x from 0..2\nshow sum(grid[x]) + len(grid)", "8.0 17.5"),
    ];
    for (text, expected) in cases {
        assert_eq!(shown(&with_files(text).unwrap()), expected, "{text}");
    }
}

#[test]
fn blanks_warn_once_and_only_if_read() {
    let warnings =
        |text| with_files(text).unwrap().warnings().iter().map(|it| it.message().to_owned()).collect::<Vec<_>>();
    assert_eq!(warnings("pick x from gear\nshow x.in"), [""; 0]);
    let expected = "the column `CRIT Rate` of `gear` has a blank cell, read as 0; the first is in row 2";
    assert_eq!(warnings("pick x from gear\nrequire x.`CRIT Rate` > 0\nshow x.`CRIT Rate`"), [expected]);
}

#[test]
fn mistakes_name_the_column() {
    let cases = [
        ("pick x from gear\nshow x.slto", "did you mean `slot`?"),
        ("pick x from gear where slt == \"head\"", "did you mean `slot`?"),
        (
            "pick x from gear\nmaximize x.in + x.note",
            "the column `note` of `gear` is text, because its row 3 holds \"n/a\"",
        ),
        ("pick x from gear\npick y from gear where slot == x.slot", "cannot depend on a pick"),
        ("table other = \"lost.csv\"", "lost.csv"),
    ];
    for (text, expected) in cases {
        let message = with_files(text).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}
