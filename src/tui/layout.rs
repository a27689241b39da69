//! Where the panes go.

use ratatui::layout::Rect;

use crate::config::Layout;

/// The least in which a framed pane shows anything of use.
const MIN_SIZE: (u16, u16) = (20, 4);
const POSITIONS_WIDTH: std::ops::RangeInclusive<u16> = 28..=60;
/// The least in which a folded seat's line shows its name and its state.
const MIN_LINE_WIDTH: u16 = 38;

pub struct Needs {
    /// The indexes of the panelists that have a pane.
    pub open: Vec<usize>,
    /// The indexes of those that have only a line.
    pub folded: Vec<usize>,
    pub moderator: Option<Moderator>,
    /// Counted among the panelists; the moderator comes after them.
    pub focus: usize,
    pub layout: Layout,
    pub zoomed: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Moderator {
    Line,
    /// It would like this many rows, and shares them with the positions.
    Pane {
        rows: u16,
        positions: Option<Shape>,
    },
}

/// How the positions are shown: in a line below the moderator, or in a box beside it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Line,
    Box,
}

#[derive(Debug, Default)]
pub struct Arrangement {
    /// Each visible pane by its index.
    pub panes: Vec<(usize, Rect)>,
    /// Each visible folded seat by its index.
    pub lines: Vec<(usize, Rect)>,
    pub positions: Option<Rect>,
}

impl Arrangement {
    pub fn seats_shown(&self) -> usize {
        self.panes.len() + self.lines.len()
    }
}

/// The width of the moderator's pane, which its height then depends on.
pub fn moderator_width(width: u16, positions: Option<Shape>) -> u16 {
    let side = (width * 3 / 10).clamp(*POSITIONS_WIDTH.start(), *POSITIONS_WIDTH.end());
    if positions == Some(Shape::Box) && width >= side + 2 * MIN_SIZE.0 { width - side } else { width }
}

/// The rows that folded seats take. They get no more than a quarter of the area, and leave room for two panes.
pub fn rows_of_lines(area: Rect, count: usize) -> u16 {
    let most = (area.height / 4).min(area.height.saturating_sub(2 * MIN_SIZE.1));
    count.div_ceil(columns_of_lines(area, count, most)).min(most.into()) as u16
}

fn columns_of_lines(area: Rect, count: usize, rows: u16) -> usize {
    count.div_ceil(rows.max(1).into()).min((area.width / MIN_LINE_WIDTH).into()).max(1)
}

/// From the top: the panelists' panes, the lines of the folded ones, and the moderator.
pub fn arrange(area: Rect, needs: &Needs) -> Arrangement {
    let panelists = needs.open.len() + needs.folded.len();
    if needs.zoomed || panelists == 0 || needs.moderator.is_some() && area.height < 2 * MIN_SIZE.1 {
        return Arrangement { panes: vec![(needs.focus, area)], ..Arrangement::default() };
    }
    let line_rows = rows_of_lines(area, needs.folded.len());
    let room = area.height - line_rows;
    let moderator_rows = match needs.moderator {
        None => 0,
        Some(Moderator::Line) => 1,
        Some(Moderator::Pane { .. }) if needs.open.is_empty() => room,
        Some(Moderator::Pane { rows, .. }) => rows.clamp(MIN_SIZE.1, room - MIN_SIZE.1),
    };
    let top = Rect { height: room - moderator_rows, ..area };
    let middle = Rect { y: top.bottom(), height: line_rows, ..area };
    let bottom = Rect { y: middle.bottom(), height: moderator_rows, ..area };

    let focus = needs.open.iter().position(|&index| index == needs.focus).unwrap_or(needs.open.len());
    // The panes keep their rows and columns while the moderator's grows and shrinks.
    let usual_height = if needs.moderator.is_some() { area.height * 3 / 5 } else { area.height };
    let tiles = tile(top, usual_height, needs.open.len(), focus, needs.layout);
    let mut arrangement = Arrangement {
        panes: tiles.into_iter().map(|(place, rect)| (needs.open[place], rect)).collect(),
        lines: needs.folded.iter().copied().zip(line_rects(middle, needs.folded.len())).collect(),
        positions: None,
    };
    match needs.moderator {
        None => {}
        Some(Moderator::Line) => arrangement.lines.push((panelists, bottom)),
        Some(Moderator::Pane { positions, .. }) => {
            let (pane, rest) = share_with_positions(bottom, positions);
            arrangement.panes.push((panelists, pane));
            arrangement.positions = (!rest.is_empty()).then_some(rest);
        }
    }
    arrangement
}

fn share_with_positions(area: Rect, positions: Option<Shape>) -> (Rect, Rect) {
    if positions == Some(Shape::Line) {
        let pane = Rect { height: area.height - 1, ..area };
        return (pane, Rect { y: pane.bottom(), height: 1, ..area });
    }
    let pane = Rect { width: moderator_width(area.width, positions), ..area };
    (pane, Rect { x: pane.right(), width: area.width - pane.width, ..area })
}

/// The places for lines, down each column in turn.
fn line_rects(area: Rect, count: usize) -> impl Iterator<Item = Rect> {
    split(area.x, area.width, columns_of_lines(area, count, area.height))
        .flat_map(move |(x, width)| (area.top()..area.bottom()).map(move |y| Rect { x, y, width, height: 1 }))
}

fn tile(area: Rect, usual_height: u16, count: usize, focus: usize, layout: Layout) -> Vec<(usize, Rect)> {
    let side = (area.width / 4).max(MIN_SIZE.0 + 4);
    match layout {
        _ if count == 0 => vec![],
        Layout::Main if count > 1 && area.width >= 2 * side => {
            let main = if focus < count { focus } else { 0 };
            let large = Rect { width: area.width - side, ..area };
            let others = grid(
                Rect { x: large.right(), width: side, ..area },
                usual_height,
                count - 1,
                main.min(count - 2),
                usize::MAX,
            );
            others
                .into_iter()
                .map(|(index, rect)| (index + usize::from(index >= main), rect))
                .chain([(main, large)])
                .collect()
        }
        _ => grid(area, usual_height, count, focus, if layout == Layout::Columns { 1 } else { usize::MAX }),
    }
}

/// Tiles the page of panes that holds the focus, in the shape that reads best at the usual height.
fn grid(area: Rect, usual_height: u16, count: usize, focus: usize, row_limit: usize) -> Vec<(usize, Rect)> {
    let most_columns = usize::from((area.width / MIN_SIZE.0).max(1));
    let most_rows = usize::from((area.height / MIN_SIZE.1).max(1)).min(row_limit);
    let per_page = count.div_ceil(count.div_ceil(most_columns * most_rows));
    let first = if focus < count { focus / per_page * per_page } else { 0 };
    let shown = per_page.min(count - first);
    // Prose wants about three columns for each row.
    let room =
        |rows: &usize| (usize::from(area.width) / shown.div_ceil(*rows)).min(3 * usize::from(usual_height) / rows);
    let rows = (shown.div_ceil(most_columns)..=most_rows.min(shown)).rev().max_by_key(room).unwrap_or(1);

    let mut indexes = first..;
    let mut panes = vec![];
    for (row, (y, height)) in split(area.y, area.height, rows).enumerate() {
        let columns = shown / rows + usize::from(row < shown % rows);
        panes.extend(
            split(area.x, area.width, columns)
                .zip(&mut indexes)
                .map(|((x, width), index)| (index, Rect { x, y, width, height })),
        );
    }
    panes
}

/// The start and length of each of some even parts.
fn split(start: u16, length: u16, parts: usize) -> impl Iterator<Item = (u16, u16)> {
    let edge = move |part: usize| start + (usize::from(length) * part / parts) as u16;
    (0..parts).map(move |part| (edge(part), edge(part + 1) - edge(part)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs(open: usize, folded: usize, moderator: Option<Moderator>) -> Needs {
        let folded = (open..open + folded).collect();
        Needs { open: (0..open).collect(), folded, moderator, focus: 0, layout: Layout::Grid, zoomed: false }
    }

    #[test]
    fn at_any_size_the_parts_share_the_area_and_the_focus_is_visible() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let area = Rect::new(0, 1, random.u16(0..260), random.u16(0..80));
            let positions = [None, Some(Shape::Line), Some(Shape::Box)][random.usize(..3)];
            let pane = Moderator::Pane { rows: random.u16(0..90), positions };
            let moderator = [None, Some(Moderator::Line), Some(pane)][random.usize(..3)];
            let has_pane = matches!(moderator, Some(Moderator::Pane { .. }));
            let open = random.usize(usize::from(!has_pane)..=40);
            let folded = random.usize(..20) * random.usize(..2);
            let is_on_moderator = has_pane && (open == 0 || random.bool());
            let focus = if is_on_moderator { open + folded } else { random.usize(..open) };
            let layout = [Layout::Grid, Layout::Columns, Layout::Main][random.usize(..3)];
            let zoomed = random.u8(..8) == 0;
            let arranged = arrange(area, &Needs { focus, layout, zoomed, ..needs(open, folded, moderator) });

            let seats = arranged.panes.iter().chain(&arranged.lines);
            let rects: Vec<Rect> = seats.map(|(_, rect)| *rect).chain(arranged.positions).collect();
            assert!(arranged.panes.iter().any(|(index, _)| *index == focus), "{area} {arranged:?}");
            assert!(rects.iter().all(|rect| rect.right() <= area.right() && rect.bottom() <= area.bottom()));
            let covered: u32 = rects.iter().map(|rect| rect.area()).sum();
            // The last column of lines may be short.
            assert!(covered == area.area() || folded > 0 && covered < area.area(), "{area} {arranged:?}");
        }
    }

    #[test]
    fn three_panelists_stand_side_by_side_whatever_the_moderator_takes() {
        for (width, height, rows) in [(80, 22, 4), (80, 22, 8), (120, 33, 4), (200, 53, 4), (200, 48, 30)] {
            let needs = needs(3, 0, Some(Moderator::Pane { rows, positions: Some(Shape::Box) }));
            assert!(arrange(Rect::new(0, 0, width, height), &needs).panes[..3].iter().all(|(_, rect)| rect.y == 0));
        }
    }

    #[test]
    fn many_folded_seats_stand_in_columns() {
        let needs = needs(0, 8, Some(Moderator::Pane { rows: 6, positions: None }));
        let arranged = arrange(Rect::new(0, 0, 80, 21), &needs);
        assert_eq!(arranged.lines.last(), Some(&(7, Rect::new(40, 3, 40, 1))));
        assert_eq!(arranged.panes, [(8, Rect::new(0, 4, 80, 17))]);
    }
}
