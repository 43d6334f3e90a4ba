//! Questions, members and `team`.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::run;

fn folder() -> TempDir {
    let files = [
        ("tools.csv", "name,power,weight\naxe,5,4\nknife,2,1\nstick,1,2\n"),
        ("m.trm", "param skill = 1\ntable tools = \"tools.csv\"\npick tool from tools\nmaximize skill * tool.power\n"),
        ("front.trm", "use \"m.trm\"\nminimize tool.weight + (\"<b>&\" == \"\")\n"),
        (
            "crew/pair.trm",
            "param luck = 0\ntable kit = \"../tools.csv\"\npick both[2] from kit\nmaximize luck + sum(both.power)\n",
        ),
        ("crew/crew.csv", "name,skill,model\n=Ada,9,\nBo,,pair.trm\n"),
    ];
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("crew")).unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn lines(output: &str) -> Vec<Value> {
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn lines_of_json_have_what_a_question_adds() {
    let folder = folder();
    let (_, output, _) = run(folder.path(), "search front.trm --per-row tools --top 1 --format jsonl");
    assert_eq!(
        lines(&output),
        [json!({"row": 1, "number": "0", "score": 5, "scores": [5, 4], "picks": {"tool": 1}, "show": {}})]
    );
    let (_, output, _) =
        run(folder.path(), "team m.trm --members crew/crew.csv --by total --set luck=10 --format jsonl");
    let second = json!({"member": "Bo", "number": "2", "score": 13, "picks": {"both": [2, 3]}, "show": {}, "alone": 17, "total": 58.0});
    assert_eq!(lines(&output)[1], second);
}

#[test]
fn members_with_other_models_share_one_sheet() {
    let folder = folder();
    let (_, output, _) = run(folder.path(), "team m.trm --members crew/crew.csv --by total --shared kit --format csv");
    assert_eq!(
        output,
        "member,number,score,tool,both[0],both[1],alone,total\n'=Ada,0,45,axe,,,45,52.0\nBo,0,7,,axe,knife,7,52.0\n"
    );
    let (_, output, _) = run(folder.path(), "search m.trm --members crew/crew.csv --count --format csv");
    assert_eq!(output, "member,count\n'=Ada,3\nBo,3\n");
}

#[test]
fn members_and_teams_resume_from_their_own_checkpoints() {
    let folder = folder();
    for words in
        ["search m.trm --members crew/crew.csv --checkpoint s", "team m.trm --members crew/crew.csv --checkpoint t"]
    {
        let (status, _, errors) = run(folder.path(), &format!("{words} --time-limit 0"));
        assert!(status == 3 && errors.contains("partial: out of time"), "{errors}");
        let (first, again) = (run(folder.path(), words), run(folder.path(), words));
        assert_eq!((first.0, &first.1), (0, &again.1));
        assert!(first.1.contains("Bo"));
    }
    assert!(folder.path().join("s.2").exists());
    assert!(run(folder.path(), "search m.trm --checkpoint t").2.contains("checkpoint of a team"));
    assert!(
        run(folder.path(), "team m.trm --members crew/crew.csv --checkpoint s.1").2.contains("checkpoint of a search")
    );
}

#[test]
fn a_plot_has_each_point_and_keeps_text_as_text() {
    let folder = folder();
    assert_eq!(run(folder.path(), "search front.trm --pareto --plot f.svg").0, 0);
    let svg = std::fs::read_to_string(folder.path().join("f.svg")).unwrap();
    assert_eq!(svg.matches("<circle").count(), 2);
    assert!(svg.contains("<title>5, 4</title>") && svg.contains("&lt;b&gt;&amp;"), "{svg}");
}

#[test]
fn interchangeable_picks_get_a_hint() {
    let folder = folder();
    let picks = "table tools = \"tools.csv\"\npick hand1 from tools\npick hand2 from tools\nrequire hand1 != hand2\n";
    for (score, is_hinted) in [("hand1.power + hand2.power", true), ("2 * hand1.power + hand2.power", false)] {
        std::fs::write(folder.path().join("h.trm"), format!("{picks}maximize {score}")).unwrap();
        let (_, _, errors) = run(folder.path(), "search h.trm");
        assert_eq!(errors.contains("`pick hand[2] from"), is_hinted, "{errors}");
    }
}

#[test]
fn what_cannot_be_answered_is_refused_before_anything_is_written() {
    let folder = folder();
    let cases = [
        ("search m.trm --differ 1 --shard 1/2", "cannot be merged"),
        ("search m.trm --pareto --plot f.svg", "two objectives"),
        ("search m.trm --within=-1", "percentage"),
        ("search m.trm --members crew/crew.csv --per-row tools", "no rows from a table named `tools`"),
        ("team m.trm --members crew/crew.csv --set skil=1", "`skill`"),
        ("team m.trm --members crew/crew.csv --shared tool", "`tools`"),
        ("team m.trm --members nobody.csv", "cannot read nobody.csv"),
        ("team front.trm --members crew/crew.csv", "one objective"),
    ];
    for (words, cause) in cases {
        let (status, _, errors) = run(folder.path(), &format!("{words} -o out"));
        assert!(status == 2 && errors.contains(cause) && !folder.path().join("out").exists(), "{words}: {errors}");
    }
    assert_eq!(run(folder.path(), "team m.trm --members crew/crew.csv -o crew/crew.csv").0, 2);
}
