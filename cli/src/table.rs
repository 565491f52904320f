//! Tables for a terminal, and CSV for a spreadsheet.

use crate::terminal;

pub enum Cell {
    Text(String),
    Number(u64),
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

/// Numbers stand at the right of their columns. Text is escaped, so that it cannot forge a row.
pub fn aligned<const N: usize>(headings: [&str; N], rows: &[[Cell; N]]) -> String {
    let text = |cell: &Cell| match cell {
        Cell::Text(text) => terminal::inert(text).replace('\n', "\\n").replace('\t', "\\t"),
        Cell::Number(number) => number.to_string(),
    };
    let lines =
        Vec::from_iter([headings.map(String::from)].into_iter().chain(rows.iter().map(|row| row.each_ref().map(text))));
    let pad = |(column, text): (usize, &String), width: usize| match rows.first().map(|row| &row[column]) {
        Some(Cell::Number(_)) => format!("{text:>width$}"),
        _ => format!("{text:width$}"),
    };
    let widths: [usize; N] =
        std::array::from_fn(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0));
    let line =
        |cells: &[String; N]| Vec::from_iter(cells.iter().enumerate().map(|cell| pad(cell, widths[cell.0]))).join("  ");
    Vec::from_iter(lines.iter().map(|cells| line(cells).trim_end().to_owned())).join("\n")
}

/// Text is always quoted, and gets a `'` in front if a spreadsheet would take it for a formula.
pub fn csv<const N: usize>(headings: [&str; N], rows: &[[Cell; N]]) -> String {
    let field = |cell: &Cell| match cell {
        Cell::Text(text) => {
            let guard = if text.trim_start().starts_with(['=', '+', '-', '@', '\'']) { "'" } else { "" };
            format!("\"{guard}{}\"", text.replace('"', "\"\""))
        }
        Cell::Number(number) => number.to_string(),
    };
    let lines = rows.iter().map(|row| row.each_ref().map(field).join(","));
    Vec::from_iter([headings.join(",")].into_iter().chain(lines)).join("\n")
}
