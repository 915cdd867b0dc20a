//! Non-negative numbers with a double's digits and no practical limit on their exponent.
//!
//! The weights of a queue's states, such as 1.5^2000 or 1/512!, overflow a double although their ratios do not.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul};

/// 2^256. Scaling by it is exact, and the product of two mantissas still fits a double.
const STEP: f64 = f64::from_bits((1023 + 256) << 52);

/// `mantissa * STEP^steps`, with the mantissa in [1, STEP) unless it is zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wide {
    mantissa: f64,
    steps: i64,
}

impl Wide {
    pub(super) const ZERO: Self = Self { mantissa: 0.0, steps: i64::MIN / 4 };
    pub(super) const ONE: Self = Self { mantissa: 1.0, steps: 0 };

    /// An infinite value counts as the largest double.
    pub(super) fn new(value: f64) -> Self {
        Self::normalised(value.min(f64::MAX), 0)
    }

    #[inline]
    fn normalised(mut mantissa: f64, mut steps: i64) -> Self {
        if mantissa <= 0.0 {
            return Self::ZERO;
        }
        while mantissa >= STEP {
            (mantissa, steps) = (mantissa / STEP, steps + 1);
        }
        while mantissa < 1.0 {
            (mantissa, steps) = (mantissa * STEP, steps - 1);
        }
        Self { mantissa, steps }
    }

    /// The ratio to a number that is not zero, as a double.
    pub(super) fn over(self, other: Self) -> f64 {
        let steps = (self.steps - other.steps).clamp(-6, 6);
        let factor = if steps < 0 { 1.0 / STEP } else { STEP };
        (0..steps.abs()).fold(self.mantissa / other.mantissa, |value, _| value * factor)
    }
}

impl Add for Wide {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let (large, small) = if self.steps >= other.steps { (self, other) } else { (other, self) };
        match large.steps - small.steps {
            0 => Self::normalised(large.mantissa + small.mantissa, large.steps),
            1 => Self::normalised(large.mantissa + small.mantissa / STEP, large.steps),
            _ => large,
        }
    }
}

impl AddAssign for Wide {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Wide {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

impl Mul for Wide {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        Self::normalised(self.mantissa * other.mantissa, self.steps + other.steps)
    }
}

impl Mul<f64> for Wide {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f64) -> Self {
        self * Self::new(factor)
    }
}

impl Div<f64> for Wide {
    type Output = Self;

    /// A divisor that has underflowed to zero counts as the smallest normal double.
    #[inline]
    fn div(self, divisor: f64) -> Self {
        let divisor = Self::new(divisor.max(f64::MIN_POSITIVE));
        Self::normalised(self.mantissa / divisor.mantissa, self.steps - divisor.steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_survive_where_the_terms_overflow() {
        let factorial = |n: u32| (1..=n).fold(Wide::ONE, |product, k| product * f64::from(k));
        assert!((factorial(5000).over(factorial(4998)) / (5000.0 * 4999.0) - 1.0).abs() < 1e-12);
        assert!(((factorial(5000) + factorial(4999)).over(factorial(4999)) / 5001.0 - 1.0).abs() < 1e-12);
        assert_eq!((Wide::ONE.over(factorial(5000)), Wide::ZERO.over(Wide::ONE)), (0.0, 0.0));
    }
}
