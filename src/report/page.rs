//! One self-contained HTML page: the answer, the doubts, the figures, then the tables.
//! It loads nothing, and every string that it is given is escaped.

use std::io::{self, Write};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::Report;
use super::grid::Grid;
use super::plot::Plot;

/// A result that has something to draw, and so takes `--report`.
pub(crate) trait Illustrated: Report {
    fn page(&self) -> Page;
}

pub(crate) struct Page {
    title: String,
    answer: Vec<String>,
    figures: Vec<Markup>,
    tables: Vec<(String, Grid)>,
}

impl Page {
    pub(crate) fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), answer: Vec::new(), figures: Vec::new(), tables: Vec::new() }
    }

    /// Adds a paragraph to the answer. The first one is the headline.
    pub(crate) fn say(&mut self, sentence: impl Into<String>) {
        self.answer.push(sentence.into());
    }

    /// The caption says how to read the plot, and what its bands or bars stand for.
    pub(crate) fn figure(&mut self, heading: &str, plot: &Plot, caption: &str) {
        self.figures.push(html! { figure { h2 { (heading) } (plot.markup(heading)) figcaption { (caption) } } });
    }

    pub(crate) fn table(&mut self, heading: impl Into<String>, grid: Grid) {
        self.tables.push((heading.into(), grid));
    }

    /// The answer and the tables for a terminal, so that both forms say the same.
    pub(crate) fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        self.answer.iter().try_for_each(|sentence| writeln!(out, "{sentence}"))?;
        self.tables.iter().try_for_each(|(heading, grid)| {
            writeln!(out, "\n{heading}")?;
            grid.write_text(out)
        })
    }

    pub(crate) fn write_html(&self, warnings: &[String], out: &mut dyn Write) -> io::Result<()> {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    // Without an icon of its own, a browser asks the server for one.
                    link rel="icon" href="data:,";
                    title { (self.title) }
                    style { (PreEscaped(super::style::STYLE)) }
                }
                body {
                    h1 { (self.title) }
                    div.answer { @for sentence in &self.answer { p { (sentence) } } }
                    @if !warnings.is_empty() { ul.warnings { @for warning in warnings { li { (warning) } } } }
                    div.figures { @for figure in &self.figures { (figure) } }
                    @for (heading, grid) in &self.tables { section { h2 { (heading) } (grid.markup()) } }
                    footer { "prever " (env!("CARGO_PKG_VERSION")) }
                }
            }
        };
        writeln!(out, "{}", page.into_string())
    }
}
