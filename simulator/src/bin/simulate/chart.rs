//! One incident as an SVG: the server's load beside the calls' success.

use std::path::Path;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use relance::machine::Settings;
use relance_simulator::comparison::{Incident, SECONDS, Strategy};

/// From Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 3] = [RGBColor(213, 94, 0), RGBColor(230, 159, 0), RGBColor(0, 114, 178)];
const FAULT: RGBColor = RGBColor(238, 238, 238);
const FONT: &str = "sans-serif";

pub fn draw(incident: Incident, seed: u64, path: &Path) -> Result<()> {
    let timelines = Strategy::ALL.map(|strategy| strategy.play(incident, Settings::DEFAULT, seed));
    let page = SVGBackend::new(path, (900, 320)).into_drawing_area();
    page.fill(&WHITE)?;
    let (left, right) = page.split_horizontally(450);

    let loads = timelines.each_ref().map(|timeline| &timeline.load[..]);
    let peak = loads.into_iter().flatten().copied().fold(0.0, f64::max);
    panel(&left, incident, "Requests a second", 1.05 * peak, loads, false)?;
    let successes = timelines.each_ref().map(|timeline| &timeline.success[..]);
    panel(&right, incident, "Calls that succeed (%), by their start", 105.0, successes, true)?;
    Ok(page.present()?)
}

fn panel(
    area: &DrawingArea<SVGBackend<'_>, Shift>,
    incident: Incident,
    title: &str,
    top: f64,
    lines: [&[f64]; 3],
    has_legend: bool,
) -> Result<()> {
    let mut chart = ChartBuilder::on(area)
        .caption(title, (FONT, 19))
        .margin(12)
        .x_label_area_size(40)
        .y_label_area_size(42)
        .build_cartesian_2d(0.0..SECONDS as f64, 0.0..top)?;
    let during = incident.workload().during;
    let corners = [(during.start.as_secs_f64(), 0.0), (during.end.as_secs_f64(), top)];
    chart.draw_series([Rectangle::new(corners, FAULT.filled())])?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .x_labels(7)
        .y_labels(8)
        .x_label_formatter(&|value| format!("{value:.0}"))
        .y_label_formatter(&|value| format!("{value:.0}"))
        .label_style((FONT, 15))
        .x_desc("Seconds (the fault is shaded)")
        .draw()?;

    for ((strategy, colour), values) in Strategy::ALL.into_iter().zip(COLOURS).zip(lines) {
        // The first line is the widest, so that it shows where the others cover it.
        let style = colour.stroke_width(if strategy == Strategy::Naive { 4 } else { 2 });
        let points = values.iter().enumerate().map(|(second, &value)| (second as f64 + 0.5, value));
        chart
            .draw_series(LineSeries::new(points, style))?
            .label(strategy.title())
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
    }
    if has_legend {
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::MiddleRight)
            .label_font((FONT, 15))
            .background_style(WHITE)
            .draw()?;
    }
    Ok(())
}
