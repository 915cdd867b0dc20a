//! What `calibrate gpu` found. The fields here are that command's JSON keys.

use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::Report;
use super::grid::Grid;
use crate::measure::gpu::Calibration;
use crate::platform::gpu::{CopyCurve, GpuOverheads};
use crate::platform::kernels::KernelModel;
use crate::timeline::LaneKind;
use crate::units::{BytesPerSec, FlopPerSec, Seconds, significant};

#[derive(Serialize)]
pub(crate) struct CalibratedGpu {
    output: String,
    flop_per_s: FlopPerSec,
    vector_flop_per_s: FlopPerSec,
    #[serde(rename = "memory_bandwidth_B_per_s")]
    memory_bandwidth: BytesPerSec,
    to_gpu: Copies,
    to_host: Copies,
    overheads: GpuOverheads,
    cores: Option<u32>,
    core_flop_per_s: Option<FlopPerSec>,
    kernels: Vec<Kernel>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Copies {
    latency_s: Seconds,
    #[serde(rename = "bandwidth_B_per_s")]
    bandwidth: BytesPerSec,
    #[serde(rename = "duplex_bandwidth_B_per_s")]
    duplex_bandwidth: BytesPerSec,
}

#[derive(Serialize)]
struct Kernel {
    name: String,
    kind: LaneKind,
    points: usize,
    /// The least and the greatest that were measured.
    sizes: [f64; 2],
    spread: f64,
}

impl CalibratedGpu {
    pub(crate) fn new(calibration: Calibration, output: &Path) -> Self {
        let Calibration { gpus, cores, cpu_flop_rate, cpu_kernels, warnings } = calibration;
        let copies = |curve: &CopyCurve| {
            let [bandwidth, duplex_bandwidth] = curve.bandwidths();
            Copies { latency_s: curve.0[0].time, bandwidth, duplex_bandwidth }
        };
        let kernel = |model: &KernelModel, kind| {
            let sizes = [model.points[0].size, model.points[model.points.len() - 1].size];
            Kernel {
                name: model.name.clone(),
                kind,
                points: model.points.len(),
                sizes,
                spread: model.spread.hypot(model.drift),
            }
        };
        let on_gpu = gpus.kernels.iter().map(|model| kernel(model, LaneKind::Gpu));
        Self {
            output: output.display().to_string(),
            flop_per_s: gpus.flop_rate,
            vector_flop_per_s: gpus.vector_flop_rate,
            memory_bandwidth: gpus.memory_bandwidth,
            to_gpu: copies(&gpus.to_gpu),
            to_host: copies(&gpus.to_host),
            overheads: gpus.overheads,
            cores,
            core_flop_per_s: cpu_flop_rate,
            kernels: on_gpu.chain(cpu_kernels.iter().map(|model| kernel(model, LaneKind::Cpu))).collect(),
            warnings,
        }
    }
}

impl Report for CalibratedGpu {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "Wrote {}", self.output)?;
        let copies = |copies: &Copies| {
            format!(
                "{} and {}; {} against copies the other way",
                copies.latency_s, copies.bandwidth, copies.duplex_bandwidth
            )
        };
        let GpuOverheads { launch, submit_kernel, handover, .. } = self.overheads;
        let modelled = |kind| self.kernels.iter().filter(|kernel| kernel.kind == kind).count();
        let mut grid = Grid::new([""; 0]);
        grid.push([
            "GPU peak",
            &format!("{} in double precision; {} for ordinary code", self.flop_per_s, self.vector_flop_per_s),
        ]);
        grid.push(["GPU memory", &self.memory_bandwidth.to_string()]);
        grid.push(["copies to the GPU", &copies(&self.to_gpu)]);
        grid.push(["copies to the host", &copies(&self.to_host)]);
        grid.push(["overheads", &format!("launch {launch}, submit {submit_kernel}, hand-over {handover}")]);
        if let Some((cores, rate)) = self.cores.zip(self.core_flop_per_s) {
            grid.push(["host", &format!("{} of {rate}", super::counted(cores as usize, "core"))]);
        }
        grid.push([
            "kernel models",
            &format!("for the GPU {}, for the CPU {}", modelled(LaneKind::Gpu), modelled(LaneKind::Cpu)),
        ]);
        grid.write_text(out)
    }

    fn rows(&self) -> Option<Grid> {
        let mut grid = Grid::new(["kernel", "kind", "points", "least_size", "greatest_size", "spread"]);
        for Kernel { name, kind, points, sizes: [least, greatest], spread } in &self.kernels {
            grid.push([
                name.clone(),
                kind.name().to_owned(),
                points.to_string(),
                least.to_string(),
                greatest.to_string(),
                significant(*spread, 3),
            ]);
        }
        Some(grid)
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}
