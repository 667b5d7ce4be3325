//! The chart: a bar for each ratio that has a target, on a logarithmic scale.

use super::row::Row;
use super::targets::Target;
use crate::figures::round;

const WIDTH: f64 = 860.0;
const TOP: f64 = 56.0;
const LINE: f64 = 22.0;
/// Where the labels end.
const LEFT: f64 = 300.0;
const DECADE: f64 = 130.0;
const LEAST: f64 = 0.3;
const MOST: f64 = 300.0;
const MET: &str = "#1a7f37";
const MISSED: &str = "#bc4c00";

fn place(ratio: f64) -> f64 {
    (LEFT + 10.0 + (ratio.clamp(LEAST, MOST) / LEAST).log10() * DECADE).round()
}

pub(super) fn draw<'a>(rows: impl Iterator<Item = Row<'a>>) -> String {
    let (mut bars, mut y) = (Vec::new(), TOP);
    for row in rows {
        let (Some(target), Some(ratio), Some((peer, _))) =
            (row.target(), row.ratio(), row.best_peer())
        else {
            continue;
        };
        let colour = if row.is_met() == Some(true) { MET } else { MISSED };
        let (even, end, baseline) = (place(1.0), place(ratio), y + 12.0);
        let (x, width, name) = (even.min(end), (end - even).abs(), &row.measure.name);
        bars.push(format!(r#"<text x="{LEFT}" y="{baseline}" text-anchor="end">{name}</text>"#));
        bars.push(format!(
            r#"<rect x="{x}" y="{y}" width="{width}" height="15" fill="{colour}"/>"#
        ));
        if let Target::Times(aim) = target {
            bars.push(format!(
                r#"<rect x="{}" y="{}" width="2" height="19"/>"#,
                place(aim) - 1.0,
                y - 2.0
            ));
        }
        let x = place(MOST) + 10.0;
        bars.push(format!(r#"<text x="{x}" y="{baseline}">{}× {peer}</text>"#, round(ratio)));
        y += LINE;
    }
    let grid = [1.0, 10.0, 100.0].map(|ratio| {
        let (x, top) = (place(ratio), TOP - 6.0);
        format!(
            r##"<path d="M{x} {top}V{y}" stroke="#d0d7de"/><text x="{x}" y="{}" text-anchor="middle">{ratio}×</text>"##,
            y + 14.0
        )
    });
    let (height, grid, bars) = (y + 24.0, grid.join("\n"), bars.join("\n"));
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="#1f2328">
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="20" font-size="14" font-weight="bold">The best peer's median over Kumi's: longer is better for Kumi</text>
<text x="12" y="38">A black mark is the target. Green bars meet theirs, and orange ones miss it.</text>
{grid}
{bars}
</svg>
"##
    )
}
