//! The timeline of the real run that a task graph records.

use crate::timeline::{LaneKind, Span, Timeline};
use crate::workload::graph::TaskGraph;

/// None unless some task says where it ran: a time alone may be a mere estimate.
pub(crate) fn timeline(graph: &TaskGraph) -> Option<Timeline> {
    let mut timeline = Timeline::default();
    for id in graph.ids() {
        let task = graph.task(id);
        let Some((record, on)) = task.record.and_then(|record| Some((record, graph.places.get(record.on?.0)))) else {
            continue;
        };
        let start = record.start.unwrap_or(0.0);
        let span = Span {
            lane: timeline.lane(on, LaneKind::of_processor(on)),
            subject: timeline.label(graph.name(id)),
            kernel: timeline.label(graph.kernel_name(id)),
            start,
            end: start + record.time,
            amount: graph.amount_of_work(id),
        };
        timeline.is_undated |= record.start.is_none();
        timeline.spans.push(span);
    }
    (!timeline.spans.is_empty()).then_some(timeline)
}
