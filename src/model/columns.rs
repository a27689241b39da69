use unicode_width::UnicodeWidthStr;

use crate::model::text;

/// Rows in aligned columns, under a heading unless that is empty.
pub fn aligned<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let heading = heading.iter().any(|name| !name.is_empty()).then(|| heading.map(str::to_owned));
    let rows: Vec<[String; N]> =
        heading.into_iter().chain(rows).map(|row| row.map(|cell| text::printable(&cell).replace('\n', " "))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width() + 2)));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
