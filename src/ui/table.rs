//! Draws a table that fits its terminal.

use unicode_width::UnicodeWidthStr;

use super::Style;
use crate::base::{streams, text};

const GAP: &str = "  ";
const NARROWEST: usize = 8;

#[derive(Debug, Default)]
pub struct Column {
    pub title: String,
    pub right: bool,
    /// May be cut short, and is dropped if that is not enough.
    pub shrink: bool,
}

/// Pieces of text, each with its style.
#[derive(Clone, Debug, Default)]
pub struct Cell(pub Vec<(String, Option<Style>)>);

impl Cell {
    pub fn new(text: impl Into<String>, style: Option<Style>) -> Self {
        Self(vec![(text.into(), style)])
    }

    fn width(&self) -> usize {
        self.0.iter().map(|(text, _)| text.width()).sum()
    }

    /// Cut to fit. Also returns the columns that it leaves free.
    fn paint(&self, mut room: usize, colour: bool) -> (String, usize) {
        let mut painted = String::new();
        for (text, style) in &self.0 {
            if room > 0 {
                let text = text::fit(text, room);
                room = room.saturating_sub(text.width());
                painted += &style.map_or_else(|| text.to_string(), |style| style.paint(&text, colour));
            }
        }
        (painted, room)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Canvas {
    pub width: Option<usize>,
    pub colour: bool,
}

impl Canvas {
    pub fn stdout() -> Self {
        let stdout = streams::stdout();
        Self { width: stdout.columns, colour: stdout.has_colour }
    }
}

/// A column with nothing in it is left out.
pub fn draw(columns: &[Column], mut rows: Vec<Vec<Cell>>, canvas: Canvas) -> String {
    for (text, _) in rows.iter_mut().flatten().flat_map(|cell| &mut cell.0) {
        *text = text::one_line(text);
    }
    let mut widths: Vec<_> = (0..columns.len())
        .map(|at| match rows.iter().map(|row| row[at].width()).max() {
            None | Some(0) => 0,
            Some(widest) => widest.max(columns[at].title.width()),
        })
        .collect();
    if let Some(available) = canvas.width {
        squeeze(columns, &mut widths, available);
    }
    let head = columns.iter().map(|column| Cell::new(text::one_line(&column.title), Some(Style::Dim)));
    let head: Option<Vec<_>> = columns.iter().any(|column| !column.title.is_empty()).then(|| head.collect());
    let line = |row: &Vec<Cell>| {
        let shown = row.iter().zip(columns).zip(&widths).filter(|(_, width)| **width > 0);
        let cells = shown.map(|((cell, column), width)| {
            let (text, free) = cell.paint(*width, canvas.colour);
            let padding = " ".repeat(free);
            if column.right { padding + &text } else { text + &padding }
        });
        cells.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
    };
    head.iter().chain(&rows).map(line).collect::<Vec<_>>().join("\n")
}

fn squeeze(columns: &[Column], widths: &mut [usize], available: usize) {
    let total = |widths: &[usize]| {
        widths.iter().filter(|width| **width > 0).map(|width| width + GAP.len()).sum::<usize>()
    };
    let shrinking = || (0..columns.len()).filter(|at| columns[*at].shrink);
    shrinking().for_each(|at| widths[at] = widths[at].min(available));
    while total(widths) > available + GAP.len() {
        if let Some(widest) = shrinking().filter(|at| widths[*at] > NARROWEST).max_by_key(|at| widths[*at]) {
            widths[widest] -= 1;
        } else if let Some(last) = shrinking().rfind(|at| widths[*at] > 0) {
            widths[last] = 0;
        } else {
            break;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(width: Option<usize>) -> String {
        let column = |title: &str, right, shrink| Column { title: title.into(), right, shrink };
        let columns =
            [column("NAME", false, true), column("NONE", false, false), column("COST", true, false)];
        let row = |cells: [&str; 3]| cells.map(|text| Cell::new(text, None)).to_vec();
        let rows = vec![row(["日本語のセッション", "", "1"]), row(["\x1b[2Ja\nb", "", "12.50"])];
        draw(&columns, rows, Canvas { width, colour: false })
    }

    #[test]
    fn aligns_wide_characters_and_strips_control_codes() {
        assert_eq!(
            table(None),
            "NAME                 COST\n日本語のセッション      1\na b                 12.50"
        );
    }

    #[test]
    fn shrinks_and_then_drops_columns() {
        assert_eq!(table(Some(16)), "NAME        COST\n日本語の…      1\na b        12.50");
        assert_eq!(table(Some(10)), " COST\n    1\n12.50");
    }
}
