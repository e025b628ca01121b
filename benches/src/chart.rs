//! Lines on logarithmic axes, as SVG.

use plotters::prelude::*;

use crate::units::scaled;

/// Okabe and Ito's, which stay apart for colour-blind readers.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(230, 159, 0),
    RGBColor(0, 0, 0),
];
const FONT: (&str, u32) = ("sans-serif", 16);
const LEGEND_WIDTH: u32 = 190;

/// A name, and points from left to right.
pub type Line = (String, Vec<(f64, f64)>);
/// A name, and its units.
pub type Quantity = (&'static str, [&'static str; 4]);

pub struct Chart {
    pub title: String,
    /// What goes across, and how to write one of them.
    pub across: (&'static str, fn(usize) -> String),
    pub up: Quantity,
    pub lines: Vec<Line>,
}

impl Chart {
    /// Leaves out points that the axes have no place for. There is no picture unless a line is left.
    pub fn svg(mut self) -> Option<String> {
        self.lines.iter_mut().for_each(|(_, points)| points.retain(|&(x, y)| x > 0.0 && y > 0.0));
        let mut svg = String::new();
        self.lines.iter().find(|(_, points)| points.len() > 1)?;
        self.draw(&mut svg).expect("drawing into a string cannot fail");
        Some(svg)
    }

    fn bounds(&self, coordinate: fn(&(f64, f64)) -> f64) -> (f64, f64) {
        let values = self.lines.iter().flat_map(|(_, points)| points).map(coordinate);
        values.fold((f64::INFINITY, 0.0), |(least, most), value| (least.min(value), most.max(value)))
    }

    fn draw(&self, svg: &mut String) -> Result<(), Box<dyn std::error::Error>> {
        let ((left, right), (least, most)) = (self.bounds(|point| point.0), self.bounds(|point| point.1));
        let (bottom, top) = (least / 1.5, most * 1.5);
        // Plotters' own marks are too few for a narrow range, and crowd a wide one.
        let doublings = (0..usize::BITS as i32).map(|power| 2_f64.powi(power));
        let step = ((right / left).log2() / 8.0).ceil() as usize;
        let across = doublings.rev().filter(|x| (left..=right).contains(x)).step_by(step).collect();
        let digits: &[f64] = if top / bottom > 2000.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let up = (-1..13).flat_map(|power| digits.iter().map(move |digit| digit * 10_f64.powi(power)));
        let up = up.filter(|y| (bottom..=top).contains(y)).collect();

        let whole = SVGBackend::with_string(svg, (860, 440)).into_drawing_area();
        whole.fill(&WHITE)?;
        let area = whole.margin(12, 8, 8, 0).titled(&self.title, ("sans-serif", 20))?;
        let (area, legend) = area.split_horizontally(area.dim_in_pixel().0 - LEGEND_WIDTH);
        let mut chart = ChartBuilder::on(&area)
            .margin_top(12)
            .margin_right(24)
            .x_label_area_size(50)
            .y_label_area_size(110)
            .build_cartesian_2d(
                (left..right).log_scale().with_key_points(across),
                (bottom..top).log_scale().with_key_points(up),
            )?;
        chart
            .configure_mesh()
            .bold_line_style(BLACK.mix(0.12))
            .label_style(FONT)
            .x_desc(self.across.0)
            .y_desc(self.up.0)
            .x_label_formatter(&|x| self.across.1(x.round() as usize))
            .y_label_formatter(&|y| scaled(*y, self.up.1).replace(".00 ", " ").replace(".0 ", " "))
            .draw()?;
        for (((name, points), colour), row) in self.lines.iter().zip(COLOURS.iter().cycle()).zip(1..) {
            let (pen, y) = (colour.filled().stroke_width(2), 22 * row);
            chart.draw_series(LineSeries::new(points.iter().copied(), pen).point_size(3))?;
            legend.draw(&PathElement::new([(0, y), (20, y)], pen))?;
            legend.draw(&Text::new(name.as_str(), (26, y - 5), FONT))?;
        }
        Ok(whole.present()?)
    }
}
