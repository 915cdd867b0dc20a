//! Tail probabilities and quantiles, accurate far into the tails and at millions of degrees of freedom.

use std::f64::consts::SQRT_2;

use statrs::function::beta::{checked_beta_reg, ln_beta};
use statrs::function::erf::{erfc, erfc_inv};
use statrs::function::gamma::checked_gamma_ur;

pub(crate) fn normal_above(z: f64) -> f64 {
    0.5 * erfc(z / SQRT_2)
}

pub(crate) fn normal_quantile(p: f64) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * p)
}

/// P(|T| > |t|) for Student's t. Not a number if either argument is none.
pub(crate) fn t_two_sided(t: f64, df: f64) -> f64 {
    f_above(t * t, 1.0, df)
}

pub(crate) fn f_above(f: f64, df_between: f64, df_within: f64) -> f64 {
    let x = df_within / (df_within + df_between * f);
    if x.is_nan() { x } else { checked_beta_reg(df_within / 2.0, df_between / 2.0, x).unwrap_or(f64::NAN) }
}

pub(crate) fn chi_squared_above(x: f64, df: f64) -> f64 {
    if x <= 0.0 { 1.0 } else { checked_gamma_ur(df / 2.0, x / 2.0).unwrap_or(f64::NAN) }
}

/// How many standard errors to either side an interval of this confidence reaches.
pub(crate) fn t_critical(confidence: f64, df: f64) -> f64 {
    let z = normal_quantile(0.5 + confidence / 2.0);
    // Fisher's expansion in 1/df is exact to rounding for large df, where the beta function is not.
    let mut t = z + (z.powi(3) + z) / (4.0 * df) + (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / (96.0 * df * df);
    if df > 1e4 {
        return t;
    }
    // The tail is convex, so Newton's steps approach the root from below and never overshoot.
    for _ in 0..100 {
        let density = (-(df + 1.0) / 2.0 * (t * t / df).ln_1p() - ln_beta(df / 2.0, 0.5)).exp() / df.sqrt();
        let step = (t_two_sided(t, df) - (1.0 - confidence)) / (2.0 * density);
        t += step;
        if step.abs() < 1e-11 * t {
            break;
        }
    }
    t
}

/// The tail of Kolmogorov's limiting distribution.
pub(crate) fn kolmogorov_above(x: f64) -> f64 {
    if x < 0.1 {
        return 1.0;
    }
    let term = |k: i32| (if k % 2 == 1 { 2.0 } else { -2.0 }) * (-2.0 * (f64::from(k) * x).powi(2)).exp();
    (1..100).map(term).sum::<f64>().clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_those_of_r() {
        for (confidence, df, qt) in [
            (0.95, 1.0, 12.706_204_74),
            (0.99, 2.0, 9.924_843_201),
            (0.9, 30.0, 1.697_260_887),
            (0.95, 1e6, 1.959_966_357),
        ] {
            assert!((t_critical(confidence, df) / qt - 1.0).abs() < 1e-8, "{confidence} at {df}");
        }
    }
}
