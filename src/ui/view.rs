//! What is on the whole screen. It uses only the terminal's own colours, which suit light and dark themes alike.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Style as Look, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph};
use serde::Deserialize;
use unicode_width::UnicodeWidthStr;

use super::Style;
use crate::base::{json, text};

/// Below this, a cell that is `optional` gives its room to those that grow.
const NARROWEST_GROWING: usize = 18;
/// What a growing panel leaves of the list.
const FEWEST_ROWS: u16 = 2;
const MOST_NOTICE_LINES: usize = 3;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cell {
    text: Option<String>,
    style: Option<Style>,
    width: Option<usize>,
    /// Its share of the room that the others leave.
    grow: usize,
    right: bool,
    optional: bool,
}

#[derive(Debug, Default, Deserialize)]
pub struct Row(#[serde(deserialize_with = "json::list")] Vec<Cell>);

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Panel {
    title: String,
    /// Paragraphs, which wrap.
    #[serde(deserialize_with = "json::list")]
    texts: Vec<Cell>,
    /// It takes the list's place too.
    full: bool,
    /// It takes as much of the list's place as it needs.
    fit: bool,
    scroll: usize,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct View {
    heading: Row,
    #[serde(deserialize_with = "json::list")]
    rows: Vec<Row>,
    /// From 1.
    selected: Option<usize>,
    panel: Option<Panel>,
    /// It wraps, on lines of its own above the footer.
    notice: Option<Cell>,
    footer: Row,
    /// What is being typed. It takes the footer's place.
    input: Option<String>,
}

fn look(style: Option<Style>, colour: bool) -> Look {
    let plain = Look::new();
    match style {
        Some(Style::Bold) => plain.bold(),
        Some(Style::Dim) => plain.dim(),
        Some(Style::Red) if colour => plain.red(),
        Some(Style::Green) if colour => plain.green(),
        Some(Style::Yellow) if colour => plain.yellow().bold(),
        Some(Style::Cyan) if colour => plain.cyan(),
        Some(Style::Blue) if colour => plain.blue(),
        Some(Style::Magenta) if colour => plain.magenta(),
        _ => plain,
    }
}

impl Cell {
    fn wrapped(&self, columns: usize, colour: bool) -> Vec<Line<'static>> {
        let lines = text::wrap(self.text.as_deref().unwrap_or_default(), columns).into_iter();
        lines.map(|line| Line::styled(line, look(self.style, colour))).collect()
    }
}

impl Row {
    fn line(&self, columns: usize, colour: bool) -> Line<'static> {
        let text_of = |cell: &Cell| text::one_line(cell.text.as_deref().unwrap_or_default());
        let fixed =
            |cell: &Cell| if cell.grow > 0 { 0 } else { cell.width.unwrap_or_else(|| text_of(cell).width()) };
        let spare =
            |cells: &[&Cell]| (columns + 1).saturating_sub(cells.iter().map(|cell| fixed(cell) + 1).sum());
        let shares: usize = self.0.iter().map(|cell| cell.grow).sum();
        let mut cells: Vec<_> = self.0.iter().collect();
        let growing = self.0.iter().filter(|cell| cell.grow > 0).count();
        while spare(&cells) < (NARROWEST_GROWING * growing).max(1)
            && let Some(last) = cells.iter().rposition(|cell| cell.optional)
        {
            cells.remove(last);
        }
        let room = spare(&cells);
        let span = |cell: &&Cell| {
            let width = fixed(cell) + (room * cell.grow).checked_div(shares).unwrap_or(0);
            let shown = text::fit(&text_of(cell), width).into_owned();
            let padding = " ".repeat(width.saturating_sub(shown.width()));
            Span::styled(
                if cell.right { padding + &shown } else { shown + &padding } + " ",
                look(cell.style, colour),
            )
        };
        cells.iter().map(span).collect()
    }
}

impl View {
    /// `first_row` is how far the list is scrolled. Returns how many lines of the panel do not fit.
    pub fn draw(&self, frame: &mut Frame, first_row: &mut usize, colour: bool) -> usize {
        let (area, one) = (frame.area(), Constraint::Length(1));
        let mut notice =
            self.notice.as_ref().map(|cell| cell.wrapped(area.width.into(), colour)).unwrap_or_default();
        notice.truncate(MOST_NOTICE_LINES);
        let free = area.height.saturating_sub(2 + notice.len() as u16);
        let lines =
            self.panel.as_ref().map(|panel| panel.lines(area.width.into(), colour)).unwrap_or_default();
        let usual = (free / 3).max(free.saturating_sub(self.rows.len() as u16 + 1).min(free / 2));
        let panel_height = match &self.panel {
            Some(panel) if panel.full => free,
            Some(panel) if panel.fit => {
                usual.max((lines.len() + 1).min(free.saturating_sub(FEWEST_ROWS).into()) as u16)
            }
            Some(_) if free >= 10 => usual,
            _ => 0,
        };
        let overflow = lines.len().saturating_sub(panel_height.saturating_sub(1).into());
        let [panel, above_footer] = [panel_height, notice.len() as u16].map(Constraint::Length);
        let [heading, list, panel, above_footer, footer] =
            Layout::vertical([one, Constraint::Fill(1), panel, above_footer, one]).areas(area);
        frame.render_widget(Paragraph::new(notice), above_footer);
        let (columns, height) = (usize::from(area.width), usize::from(list.height));
        frame.render_widget(self.heading.line(columns, colour), heading);

        let selected = self.selected.map(|row| row.saturating_sub(1));
        let at = selected.unwrap_or(0);
        // The row above may be the heading of its group.
        *first_row = (*first_row)
            .min(at.saturating_sub(1))
            .min(self.rows.len().saturating_sub(height))
            .max((at + 1).saturating_sub(height));
        let rows = self.rows.iter().enumerate().skip(*first_row).take(height).map(|(index, row)| {
            let is_selected = Some(index) == selected;
            let line = row.line(columns, colour && !is_selected);
            if is_selected { line.reversed() } else { line }
        });
        frame.render_widget(Paragraph::new(rows.collect::<Vec<_>>()), list);
        if let Some(shown) = &self.panel {
            frame.render_widget(shown.paragraph(lines, overflow), panel);
        }

        let Some(input) = &self.input else {
            frame.render_widget(self.footer.line(columns, colour), footer);
            return overflow;
        };
        let typed = text::one_line(input);
        let end = typed
            .char_indices()
            .map(|(at, _)| &typed[at..])
            .find(|end| end.len() < 8 * columns && end.width() < columns)
            .unwrap_or_default();
        frame.set_cursor_position((end.width() as u16, footer.y));
        frame.render_widget(end, footer);
        overflow
    }
}

impl Panel {
    fn lines(&self, columns: usize, colour: bool) -> Vec<Line<'static>> {
        self.texts.iter().flat_map(|cell| cell.wrapped(columns, colour)).collect()
    }

    fn paragraph(&self, lines: Vec<Line<'static>>, overflow: usize) -> Paragraph<'static> {
        let scroll = self.scroll.min(overflow);
        let mut block = Block::new().borders(Borders::TOP).border_style(Look::new().dim());
        block = block.title(format!("─ {} ", text::one_line(&self.title)));
        if overflow > scroll && (self.full || self.fit) {
            block = block.title(Line::from(format!(" {} more ↓ ", overflow - scroll)).right_aligned().bold());
        }
        Paragraph::new(lines.into_iter().skip(scroll).collect::<Vec<_>>()).block(block)
    }
}
