//! What `inspect` says about a parametric workload. Its fields are that command's JSON keys.

use serde::Serialize;

use super::inspection::GraphShape;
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
    },
    Tasks(GraphShape),
}

impl<'a> WorkloadDescription<'a> {
    /// None unless the workload is parametric.
    pub(crate) fn new(workload: &'a Workload) -> Option<Self> {
        let recipe = workload.recipe.as_ref()?;
        let shape = match &workload.program {
            Program::Parametric(program) => {
                Shape::Ranks { ranks: program.grid.ranks(), grid: program.grid.0, totals: program.totals() }
            }
            Program::Graph(graph) => Shape::Tasks(GraphShape::new(graph)),
            Program::Trace(_) | Program::Recording(_) => return None,
        };
        Some(Self { workload: &workload.source, recipe, shape, warnings: &workload.warnings })
    }
}
