//! Results as text: cells for people, and rows for spreadsheets.

use crate::{Datum, Explanation, Field, Found, Model, Obstacle, Search, Team, Writing};

/// The headings of the columns before the fields.
pub fn leading_names(model: &Model) -> impl Iterator<Item = String> {
    model.iterates().then_some("step").into_iter().chain(["number"]).map(str::to_owned)
}

/// A result's cells in those columns.
pub fn leading(found: &Found<'_>) -> impl Iterator<Item = String> {
    found.step().map(|step| step.to_string()).into_iter().chain([found.number().to_string()])
}

/// The text of a value that comes from the user's files.
pub fn own_text<'a>(datum: Datum<'a>) -> Option<&'a str> {
    match datum {
        Datum::Text(text) => Some(text),
        Datum::Row { name, .. } => name.filter(|name| !name.is_empty()),
        Datum::Null | Datum::Bool(_) | Datum::Int(_) | Datum::U64(_) | Datum::Real(_) => None,
    }
}

/// A value in full. A row without a name is its number.
fn plain(datum: Datum<'_>) -> String {
    match datum {
        Datum::Null => String::new(),
        Datum::Bool(value) => value.to_string(),
        Datum::Int(value) => value.to_string(),
        Datum::U64(value) => value.to_string(),
        Datum::Real(value) => format!("{value:?}"),
        Datum::Text(text) => text.to_owned(),
        Datum::Row { number, .. } => own_text(datum).map_or_else(|| number.to_string(), str::to_owned),
    }
}

/// Keeps text from steering a terminal, or turning what stands beside it.
pub fn printable(text: &str) -> String {
    // Unicode's bidirectional embeddings, overrides and isolates.
    let turns_text = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|letter: char| letter.is_control() || turns_text(letter), "\u{fffd}")
}

/// The items of a field as people read them.
pub fn cell(items: &[Datum<'_>]) -> String {
    let item = |&datum: &Datum<'_>| match datum {
        Datum::Null => "null".to_owned(),
        // Twelve digits are what ranks a score.
        Datum::Real(value) => plain(Datum::Real(trommel_space::rounded(value))),
        Datum::Bool(_) | Datum::Int(_) | Datum::U64(_) | Datum::Text(_) | Datum::Row { .. } => printable(&plain(datum)),
    };
    items.iter().map(item).collect::<Vec<_>>().join(", ")
}

/// Whether each item of a field is too long for a cell, and needs a line.
pub fn has_lines(field: &Field) -> bool {
    field.writing() == Some(Writing::Lines)
}

/// The name and the text of each item of such a field.
pub fn field_lines(found: &Found<'_>, field: &Field) -> Vec<(String, String)> {
    field.item_names().zip(found.items(field)).map(|(name, &item)| (printable(&name), cell(&[item]))).collect()
}

/// The best score of a search and its bound, as far as they are known, such as `best 31.5, bound 33.0`.
pub fn scores(search: &Search<'_>) -> Option<String> {
    let scores = [("best", search.best_score()), ("bound", search.bound())].into_iter();
    let known: Vec<_> = scores.filter_map(|(name, score)| Some(format!("{name} {}", cell(&[score?])))).collect();
    (!known.is_empty()).then(|| known.join(", "))
}

/// The same for a team, with their distance as a share of the bound, such as `best 3.8, bound 3.9 (2.6% apart)`.
pub fn sums(team: &Team<'_>) -> Option<String> {
    let shown = |sum: f64| cell(&[Datum::Real(sum)]);
    Some(match (team.total(), team.bound()?) {
        (None, bound) => format!("bound {}", shown(bound)),
        (Some(best), 0.0) => format!("best {}, bound 0.0", shown(best)),
        (Some(best), bound) => {
            format!("best {}, bound {} ({:.3}% apart)", shown(best), shown(bound), 100.0 * (1.0 - best / bound).abs())
        }
    })
}

/// A label and a value for each pick, `let`, `require` and shown value of a candidate, and for what it comes to.
pub fn explanation_lines(explanation: &Explanation<'_>) -> Vec<(String, String)> {
    let candidate = explanation.candidate();
    let model = candidate.model;
    let mut lines = vec![("number".to_owned(), candidate.number().to_string())];
    lines.extend(model.picks().iter().map(|pick| (format!("pick {}", pick.name()), candidate.printed(pick, cell))));
    lines.extend(explanation.steps().map(|(step, _)| (step.name().to_owned(), explanation.printed(step, cell))));
    for shown in model.shows() {
        if has_lines(shown) {
            lines.extend(field_lines(candidate, shown).into_iter().map(|(name, line)| (format!("show {name}"), line)));
        } else {
            lines.push((format!("show {}", shown.name()), candidate.printed(shown, cell)));
        }
    }
    lines.extend(model.scores().iter().map(|score| (score.name().to_owned(), cell(candidate.items(score)))));
    lines.push(("result".to_owned(), if explanation.is_result() { "yes" } else { "no" }.to_owned()));
    lines.into_iter().map(|(label, value)| (printable(&label), value)).collect()
}

/// Why a run that has ended has no results, given its obstacle.
pub fn why_none(obstacle: Option<Obstacle>) -> String {
    obstacle.map_or("there are no candidates".to_owned(), |it| it.to_string())
}

/// Keeps a spreadsheet from taking text for a formula.
pub(crate) fn as_text(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.to_owned() }
}

/// The headings of a spreadsheet of results, with a column for each item of an array. Last come [any ids](id_headings).
pub fn sheet_headings(model: &Model) -> impl Iterator<Item = String> {
    let names = model.fields().flat_map(Field::item_names).chain(id_headings(model));
    leading_names(model).chain(names.map(|name| as_text(&name)))
}

/// The columns, such as `head.id`, for the rows that their names may not tell apart.
pub fn id_headings(model: &Model) -> impl Iterator<Item = String> {
    model.fields().filter(|field| field.needs_ids()).flat_map(Field::item_names).map(|name| format!("{name}.id"))
}

/// A value as a spreadsheet's cell.
pub fn sheet_cell(datum: Datum<'_>) -> String {
    own_text(datum).map_or_else(|| plain(datum), as_text)
}

/// A result's cells under those headings.
pub fn sheet_row(found: &Found<'_>) -> impl Iterator<Item = String> {
    let mut cells: Vec<_> = leading(found).collect();
    let mut ids = Vec::new();
    for field in found.model.fields() {
        let width = if field.is_array() { field.places().len() } else { 1 };
        let end = cells.len() + width;
        if field.needs_ids() {
            let items = found.items(field);
            cells.extend(items.iter().copied().map(sheet_cell));
            ids.extend((0..width).map(|place| as_text(items.get(place).and_then(|&it| field.id_of(it)).unwrap_or(""))));
        } else {
            found.printed(field, |items| cells.extend(items.iter().copied().map(sheet_cell)));
        }
        cells.resize(end, String::new());
    }
    cells.into_iter().chain(ids)
}

/// Rows of one length as comma-separated values.
///
/// # Panics
/// If their lengths differ.
pub fn csv(rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row).expect("the rows have one length");
    }
    String::from_utf8(writer.into_inner().expect("memory needs no flush")).expect("the cells are text")
}
