//! Where the panes go.

use ratatui::layout::Rect;

use crate::config::Layout;

/// The least in which a framed pane shows anything of use.
const MIN_SIZE: (u16, u16) = (20, 4);
const POSITIONS_WIDTH: std::ops::RangeInclusive<u16> = 28..=60;

pub struct Needs {
    pub panelists: usize,
    /// The rows that the moderator's pane would like, if there is one.
    pub moderator: Option<u16>,
    pub positions: bool,
    /// Counted among the panelists; the moderator comes after them.
    pub focus: usize,
    pub layout: Layout,
    pub zoomed: bool,
}

#[derive(Debug, Default)]
pub struct Arrangement {
    /// Each visible pane by its index.
    pub panes: Vec<(usize, Rect)>,
    pub positions: Option<Rect>,
}

/// The width of the moderator's pane, which its height then depends on.
pub fn moderator_width(width: u16, positions: bool) -> u16 {
    let view_model = (width * 3 / 10).clamp(*POSITIONS_WIDTH.start(), *POSITIONS_WIDTH.end());
    if positions && width >= view_model + 2 * MIN_SIZE.0 { width - view_model } else { width }
}

pub fn arrange(area: Rect, needs: &Needs) -> Arrangement {
    if needs.zoomed || needs.panelists == 0 || needs.moderator.is_some() && area.height < 2 * MIN_SIZE.1 {
        return Arrangement { panes: vec![(needs.focus, area)], positions: None };
    }
    let height = needs.moderator.map_or(0, |wanted| wanted.clamp(MIN_SIZE.1, area.height - MIN_SIZE.1));
    let top = Rect { height: area.height - height, ..area };
    let mut arrangement = Arrangement { panes: tile(top, needs), positions: None };
    if needs.moderator.is_some() {
        let moderator = Rect { y: top.bottom(), height, width: moderator_width(area.width, needs.positions), ..area };
        arrangement.panes.push((needs.panelists, moderator));
        arrangement.positions = Some(Rect { x: moderator.right(), width: area.width - moderator.width, ..moderator })
            .filter(|rect| !rect.is_empty());
    }
    arrangement
}

fn tile(area: Rect, &Needs { panelists: count, focus, layout, .. }: &Needs) -> Vec<(usize, Rect)> {
    let side = (area.width / 4).max(MIN_SIZE.0 + 4);
    match layout {
        Layout::Main if count > 1 && area.width >= 2 * side => {
            let main = if focus < count { focus } else { 0 };
            let large = Rect { width: area.width - side, ..area };
            let others =
                grid(Rect { x: large.right(), width: side, ..area }, count - 1, main.min(count - 2), usize::MAX);
            others
                .into_iter()
                .map(|(index, rect)| (index + usize::from(index >= main), rect))
                .chain([(main, large)])
                .collect()
        }
        _ => grid(area, count, focus, if layout == Layout::Columns { 1 } else { usize::MAX }),
    }
}

/// Tiles the page of panes that holds the focus, in the shape that reads best.
fn grid(area: Rect, count: usize, focus: usize, row_limit: usize) -> Vec<(usize, Rect)> {
    let most_columns = usize::from((area.width / MIN_SIZE.0).max(1));
    let most_rows = usize::from((area.height / MIN_SIZE.1).max(1)).min(row_limit);
    let per_page = count.div_ceil(count.div_ceil(most_columns * most_rows));
    let first = if focus < count { focus / per_page * per_page } else { 0 };
    let shown = per_page.min(count - first);
    // Prose wants about three columns for each row.
    let room =
        |rows: &usize| (usize::from(area.width) / shown.div_ceil(*rows)).min(3 * usize::from(area.height) / rows);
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

    #[test]
    fn at_any_size_the_panes_tile_the_area_and_the_focus_is_visible() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let area = Rect::new(0, 1, random.u16(0..260), random.u16(0..80));
            let panelists = random.usize(1..=40);
            let moderator = random.bool().then(|| random.u16(0..90));
            let focus = random.usize(0..panelists + usize::from(moderator.is_some()));
            let arranged = arrange(
                area,
                &Needs {
                    panelists,
                    moderator,
                    positions: random.bool(),
                    focus,
                    layout: [Layout::Grid, Layout::Columns, Layout::Main][random.usize(..3)],
                    zoomed: random.u8(..8) == 0,
                },
            );
            let rects: Vec<Rect> = arranged.panes.iter().map(|(_, rect)| *rect).chain(arranged.positions).collect();
            assert!(arranged.panes.iter().any(|(index, _)| *index == focus), "{area} {arranged:?}");
            assert_eq!(rects.iter().map(|rect| rect.area()).sum::<u32>(), area.area(), "{area} {arranged:?}");
            assert!(rects.iter().all(|rect| rect.right() <= area.right() && rect.bottom() <= area.bottom()));
        }
    }

    #[test]
    fn three_panelists_stand_side_by_side() {
        for (width, height, moderator) in [(80, 22, 8), (200, 48, 14)] {
            let needs = Needs {
                panelists: 3,
                moderator: Some(moderator),
                positions: true,
                focus: 0,
                layout: Layout::Grid,
                zoomed: false,
            };
            assert!(arrange(Rect::new(0, 0, width, height), &needs).panes[..3].iter().all(|(_, rect)| rect.y == 0));
        }
    }
}
