//! The Shapiro-Wilk test, with Royston's approximations (Applied Statistics 44, 1995).

use std::f64::consts::PI;

use super::distributions::{normal_above, normal_quantile};
use super::sample::Sample;

fn polynomial(coefficients: &[f64], x: f64) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
}

/// W and its p-value, for 3 to 5000 values that are not all equal.
pub(super) fn shapiro_wilk(sample: &Sample) -> Option<(f64, f64)> {
    if !(3..=5000).contains(&sample.len()) || sample.sum_of_squares() == 0.0 {
        return None;
    }
    let ranges = sample.sorted().iter().rev().zip(sample.sorted()).map(|(high, low)| high - low);
    let slope: f64 = weights(sample.len()).iter().zip(ranges).map(|(weight, range)| weight * range).sum();
    let w = (slope * slope / sample.sum_of_squares()).min(1.0);
    Some((w, p_value(w, sample.n())))
}

/// The weights of the upper half, from the largest value inwards.
fn weights(count: usize) -> Vec<f64> {
    const OUTERMOST: [[f64; 6]; 2] = [
        [0.0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056],
        [0.0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633],
    ];
    if count == 3 {
        return vec![0.5_f64.sqrt()];
    }
    let n = count as f64;
    let scores: Vec<f64> = (1..=count / 2).map(|i| -normal_quantile((i as f64 - 0.375) / (n + 0.25))).collect();
    let squares = |values: &[f64]| 2.0 * values.iter().map(|x| x * x).sum::<f64>();
    let corrected = if count > 5 { 2 } else { 1 };
    let mut weights: Vec<f64> = (0..corrected)
        .map(|i| scores[i] / squares(&scores).sqrt() + polynomial(&OUTERMOST[i], 1.0 / n.sqrt()))
        .collect();
    let scale = (squares(&scores[corrected..]) / (1.0 - squares(&weights))).sqrt();
    weights.extend(scores[corrected..].iter().map(|score| score / scale));
    weights
}

fn p_value(w: f64, n: f64) -> f64 {
    if n == 3.0 {
        return (6.0 / PI * (w.sqrt().asin() - PI / 3.0)).max(0.0);
    }
    let shortfall = (1.0 - w).ln();
    let (y, mean, log_sd) = if n <= 11.0 {
        let y = -(polynomial(&[-2.273, 0.459], n) - shortfall).max(f64::MIN_POSITIVE).ln();
        (
            y,
            polynomial(&[0.544, -0.39978, 0.025054, -6.714e-4], n),
            polynomial(&[1.3822, -0.77857, 0.062767, -0.0020322], n),
        )
    } else {
        let x = n.ln();
        (
            shortfall,
            polynomial(&[-1.5861, -0.31082, -0.083751, 0.0038915], x),
            polynomial(&[-0.4803, -0.082676, 0.0030302], x),
        )
    };
    normal_above((y - mean) / log_sd.exp())
}
