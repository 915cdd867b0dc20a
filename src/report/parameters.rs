//! A parametric workload in words.

use std::io::{self, Write};

use super::grid::Grid;
use super::inspection::write_graph;
use super::{Report, counted};
use crate::error::excerpt;
use crate::study::parameters::{Shape, WorkloadDescription};
use crate::units::{Bytes, Flop, Seconds, significant};
use crate::workload::parametric::totals::Totals;

const LINE_WIDTH: usize = 100;

impl Report for WorkloadDescription<'_> {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.shape {
            Shape::Ranks { ranks, grid, totals } => {
                let used = grid.iter().rposition(|&side| side > 1).unwrap_or(0);
                let sides: Vec<String> = grid[..=used].iter().map(u32::to_string).collect();
                let layout = if used > 0 { format!(" on a grid of {}", sides.join(" x ")) } else { String::new() };
                writeln!(out, "{}: {}{layout}", self.workload, counted(*ranks as usize, "rank"))?;
                write_totals(totals, out)?;
            }
            Shape::Tasks(graph) => write_graph(self.workload, graph, out)?,
        }
        for paragraph in self.recipe.description.iter().flat_map(|text| text.lines()) {
            write_wrapped(paragraph, out)?;
        }
        writeln!(out, "\nParameters, which --set changes")?;
        let mut grid = Grid::new([""; 0]);
        for parameter in &self.recipe.parameters {
            let meaning = excerpt(parameter.meaning.as_deref().unwrap_or_default());
            grid.push([parameter.name.clone(), significant(parameter.value, 7), meaning]);
        }
        grid.write_text(out)
    }

    fn rows(&self) -> Option<Grid> {
        let mut grid = Grid::new(["name", "value", "written", "origin"]);
        for one in &self.recipe.parameters {
            grid.push([&one.name, &one.value.to_string(), &one.written, &one.origin]);
        }
        Some(grid)
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.to_vec()
    }
}

fn write_totals(totals: &Totals, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "  computes {} and moves {} through memory", Flop(totals.flop), Bytes(totals.memory_bytes))?;
    if totals.stated_time_s > 0.0 {
        write!(out, ", with {} of stated time", Seconds(totals.stated_time_s))?;
    }
    let messages = counted(totals.point_to_point_messages as usize, "message");
    let (bytes, collectives) = (Bytes(totals.point_to_point_bytes), counted(totals.collectives as usize, "collective"));
    writeln!(out, "\n  sends {bytes} in {messages}, besides {collectives}")
}

fn write_wrapped(paragraph: &str, out: &mut dyn Write) -> io::Result<()> {
    let mut column = LINE_WIDTH;
    for word in paragraph.split_whitespace().map(excerpt) {
        let width = word.chars().count() + 1;
        let fits = column + width <= LINE_WIDTH;
        column = if fits { column + width } else { width };
        write!(out, "{}{word}", if fits { ' ' } else { '\n' })?;
    }
    writeln!(out)
}
