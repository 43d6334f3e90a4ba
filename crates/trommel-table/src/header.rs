//! Finding the header among the first rows of a file, below any titles.

/// The rows that decide the delimiter, the width and the header: enough to outvote titles and notes.
pub(crate) const SAMPLED_ROWS: usize = 200;

/// Where the cells of a row lie. The row is not blank.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outline {
    /// How many cells it has, blank ones included.
    width: usize,
    /// The place of the first cell that is not blank, and that past the last.
    start: usize,
    end: usize,
    /// How many cells start as a number does.
    numerals: usize,
}

impl Outline {
    pub fn of(cells: impl Iterator<Item = impl AsRef<str>>) -> Outline {
        let mut outline = Outline::default();
        for cell in cells {
            outline.width += 1;
            let Some(first) = cell.as_ref().chars().next() else { continue };
            if outline.end == 0 {
                outline.start = outline.width - 1;
            }
            outline.end = outline.width;
            outline.numerals += usize::from(first.is_ascii_digit() || first == '-');
        }
        outline
    }
}

/// The width that most rows have, and how many have it. A tie goes to the earlier rows.
pub(crate) fn usual_width(widths: &[usize]) -> (usize, usize) {
    let with_count = |&width: &usize| (width, widths.iter().filter(|&&other| other == width).count());
    widths.iter().rev().map(with_count).max_by_key(|&(_, count)| count).unwrap_or_default()
}

/// How many rows stand above the header. A title reaches no more than half way across the table.
pub(crate) fn count_titles(rows: &[Outline]) -> usize {
    let widths: Vec<_> = rows.iter().map(|row| row.width).collect();
    let left = rows.iter().map(|row| row.start).min().unwrap_or(0);
    let right = rows.iter().map(|row| row.end).max().unwrap_or(0).min(usual_width(&widths).0);
    if right <= left + 1 {
        return 0;
    }
    let titles = rows.iter().take_while(|row| 2 * (row.end - left) <= right - left).count();
    // A row with a quarter of numbers is data. If such a row comes next, the first was a header that is too short.
    match rows.get(titles) {
        Some(next) if 4 * next.numerals < right => titles,
        _ => 0,
    }
}
