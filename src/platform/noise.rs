//! How much the machine varies from one moment to the next.

/// Each is the standard deviation of the logarithm of a factor with median 1, drawn anew for every occasion.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Noise {
    /// Of the time that a computation takes.
    pub(crate) compute: f64,
    /// Of a message's delay.
    pub(crate) latency: f64,
    /// Of the time that a message's bytes take.
    pub(crate) bandwidth: f64,
}
