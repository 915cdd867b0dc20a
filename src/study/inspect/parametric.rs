//! What `inspect` says about a parametric workload. Its fields are that command's JSON keys.

use serde::Serialize;

use super::graph::GraphShape;
use crate::error::Result;
use crate::timeline::traffic::Traffic;
use crate::workload::mpi::{Action, MpiProgram};
use crate::workload::parametric::totals::Totals;
use crate::workload::{Program, Recipe, Workload};

#[derive(Serialize)]
pub(crate) struct WorkloadDescription<'a> {
    pub(crate) workload: &'a str,
    #[serde(flatten)]
    pub(crate) recipe: &'a Recipe,
    #[serde(flatten)]
    pub(crate) shape: Shape,
    pub(crate) warnings: &'a [String],
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Shape {
    Ranks {
        ranks: u32,
        grid: [u32; 3],
        #[serde(flatten)]
        totals: Totals,
        /// Of its own messages, if it is to be drawn.
        #[serde(skip)]
        traffic: Option<Traffic>,
    },
    Tasks(GraphShape),
}

impl<'a> WorkloadDescription<'a> {
    /// None unless the workload is parametric.
    pub(crate) fn new(workload: &'a Workload, is_drawn: bool) -> Result<Option<Self>> {
        let Some(recipe) = &workload.recipe else { return Ok(None) };
        let shape = match &workload.program {
            Program::Parametric(program) => {
                let traffic = is_drawn.then(|| traffic(program)).transpose()?;
                Shape::Ranks { ranks: program.grid.ranks(), grid: program.grid.0, totals: program.totals(), traffic }
            }
            Program::Graph(graph) => Shape::Tasks(GraphShape::new(graph, is_drawn)),
            Program::Trace(_) | Program::Recording(_) | Program::Goal(_) => return Ok(None),
        };
        Ok(Some(Self { workload: &workload.source, recipe, shape, warnings: &workload.warnings }))
    }
}

/// Without the messages of collectives, which depend on the platform.
fn traffic(program: &dyn MpiProgram) -> Result<Traffic> {
    let (mut traffic, mut actions) = (Traffic::new(program.ranks() as usize), program.start());
    for rank in 0..program.ranks() {
        while let Some((action, _)) = actions.next(rank)? {
            if let Action::Send { envelope, bytes, .. } = action {
                traffic.add([rank, envelope.destination], bytes, false);
            }
        }
    }
    Ok(traffic)
}
