//! A report as pictures: for each benchmark with several sizes, its time or rate against them.

use plotters::prelude::*;

use crate::report::{Report, Row};
use crate::table::{BYTE_RATES, TIMES, scaled, size};

type Figure = (&'static str, RGBColor, fn(&Row) -> f64);

const TIME: &[Figure] = &[
    ("median", RGBColor(0, 90, 181), |row| row.time.median_ns),
    ("p99", RGBColor(220, 110, 32), |row| row.time.p99_ns),
];
const RATE: &[Figure] = &[("median", RGBColor(0, 90, 181), |row| row.bytes_per_second.unwrap_or_default())];

impl Report {
    /// Each plot's benchmark, and the plot as SVG.
    pub fn plots(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.results.chunk_by(|a, b| a.benchmark == b.benchmark).filter_map(|rows| {
            // Both axes are logarithmic.
            let mut rows: Vec<&Row> =
                rows.iter().filter(|row| row.bytes.is_some_and(|bytes| bytes > 0)).collect();
            rows.sort_by_key(|row| row.bytes);
            rows.dedup_by_key(|row| row.bytes);
            (rows.len() > 1)
                .then(|| (rows[0].benchmark, draw(&rows).expect("drawing into a string cannot fail")))
        })
    }
}

fn draw(rows: &[&Row]) -> Result<String, Box<dyn std::error::Error>> {
    let (first, bytes) = (rows[0], |row: &Row| row.bytes.unwrap_or_default() as f64);
    let (figures, units) = if first.bytes_per_second.is_some() { (RATE, BYTE_RATES) } else { (TIME, TIMES) };
    let values = || figures.iter().flat_map(|(_, _, figure)| rows.iter().map(move |row| figure(row)));
    let (least, most) = (values().fold(f64::INFINITY, f64::min), values().fold(0.0, f64::max));
    let fabrics = Vec::from_iter(first.fabrics.iter().map(String::as_str)).join(", ");

    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (720, 420)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .caption(format!("{}: {} ranks, {fabrics}", first.benchmark, first.ranks), ("sans-serif", 20))
            .margin(20)
            .x_label_area_size(30)
            .y_label_area_size(70)
            .build_cartesian_2d(
                (bytes(first)..bytes(rows[rows.len() - 1])).log_scale().base(2.0),
                (least / 1.5..most * 1.5).log_scale(),
            )?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .label_style(("sans-serif", 14))
            .x_label_formatter(&|bytes| size(bytes.round() as usize))
            .y_label_formatter(&|value| scaled(*value, units))
            .draw()?;
        for &(name, colour, figure) in figures {
            let points = rows.iter().map(|row| (bytes(row), figure(row)));
            let line = chart.draw_series(LineSeries::new(points, colour.stroke_width(2)).point_size(3))?;
            line.label(name)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(2)));
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(("sans-serif", 14))
            .draw()?;
        area.present()?;
    }
    Ok(svg)
}
