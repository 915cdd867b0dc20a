//! Calibrates a platform's network from timed messages.

pub(crate) mod curve;
pub(crate) mod library;
mod route;
mod steps;
mod tcp;

use std::path::PathBuf;

use super::draft::Draft;
use crate::error::{Error, Result};
use crate::formats::benchmarks::network::{Kind, Locality, Measurements, Series};
use crate::formats::document::Node;
use crate::units::{BytesPerSec, Seconds};
use curve::Curve;
use library::{Library, Transport};
use steps::{Path, Remainder};

/// What the user says about the measurements.
pub(crate) struct Stated {
    pub(crate) library: Option<Library>,
    pub(crate) transport: Option<Transport>,
    /// The two hosts of the platform between which messages were timed.
    pub(crate) hosts: Option<[String; 2]>,
}

/// What the measurements show. There is at least one curve.
pub(crate) struct Findings {
    pub(crate) between: Option<Curve>,
    pub(crate) inside: Option<Curve>,
    pub(crate) series: Vec<Series>,
    pub(crate) library: Option<Library>,
    pub(crate) transport: Option<Transport>,
    hosts: Option<[String; 2]>,
}

pub(crate) struct NetworkCalibration {
    pub(crate) findings: Findings,
    pub(crate) output: PathBuf,
    /// The keys of the written platform that nothing has measured yet.
    pub(crate) guesses: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) fn calibrate(measurements: Measurements, stated: Stated, mut draft: Draft) -> Result<NetworkCalibration> {
    let Measurements { series, mut warnings } = measurements;
    let Stated { library, transport, hosts } = stated;
    let (between, inside) =
        (fit(&series, Locality::Between, &mut warnings)?, fit(&series, Locality::Inside, &mut warnings)?);
    if between.is_none() && inside.is_none() {
        let problem = format!("this file times {}, and a calibration starts from a ping-pong", series[0].kind.name());
        return Err(
            Error::new(problem, "also give the output of osu_latency, IMB's PingPong or NetPIPE").at(&series[0].source)
        );
    }
    let findings = Findings { between, inside, series, library, transport, hosts };
    findings.edit(&mut draft, &mut warnings)?;
    Ok(NetworkCalibration { findings, output: draft.output().to_owned(), guesses: draft.write()?, warnings })
}

fn matching<'a>(series: &'a [Series], kind: &Kind, locality: Locality) -> Vec<&'a Series> {
    series.iter().filter(|series| series.kind == *kind && series.locality == locality).collect()
}

fn fit(series: &[Series], locality: Locality, warnings: &mut Vec<String>) -> Result<Option<Curve>> {
    let mut used = matching(series, &Kind::PingPong, locality);
    if used.is_empty() {
        used = matching(series, &Kind::Stream, locality);
        let Some(stream) = used.first() else { return Ok(None) };
        warnings.push(format!(
            "{}: messages in a stream overlap, so alpha is less than the latency; add a ping-pong",
            stream.source
        ));
    }
    Curve::fit(&used).map(Some)
}

impl Findings {
    pub(crate) fn curves(&self) -> impl Iterator<Item = &Curve> {
        self.between.iter().chain(&self.inside)
    }

    /// The route on which the ping-pong between nodes ran.
    fn path(&self, draft: &Draft) -> Result<Path> {
        route::path(&draft.platform()?, self.hosts.as_ref())
    }

    fn edit(&self, draft: &mut Draft, warnings: &mut Vec<String>) -> Result<()> {
        let mut provisional = None;
        if let Some(curve) = &self.between {
            let network = draft.section("network");
            ["latency_factor", "bandwidth_factor", "window"].iter().for_each(|key| drop(network.remove(key)));
            // A cluster's cables take their rate from this, unless they state one.
            let line =
                Node::table(&network.origin).with("alpha", Seconds(0.0)).with("beta", BytesPerSec(curve.last().beta));
            network.put("between", provisional.insert(line).clone());
            route::make_room(draft, curve, self.path(draft)?, warnings)?;
        }
        library::describe(draft, self)?;
        if let Some(curve) = self.between.as_ref().filter(|_| draft.value("network", "between") == provisional.as_ref())
        {
            let path = self.path(draft)?;
            let (platform, limit) = (draft.platform()?, draft.platform()?.mpi.buffer_limit as f64);
            if (Remainder { curve, platform: &platform, path }).shortfall(limit) > 0.03 {
                draft.section("mpi").explain("rendezvous", "immediate", "the ping-pong leaves no time for a handshake");
            }
            let steps = Remainder { curve, platform: &draft.platform()?, path }.to_node();
            draft.section("network").put("between", steps);
        }
        if let Some(curve) = &self.inside {
            let steps = Remainder { curve, platform: &draft.platform()?, path: Path::INSIDE }.to_node();
            draft.section("network").put("inside", steps);
        }
        Ok(())
    }
}
