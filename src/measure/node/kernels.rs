//! The loops that are timed, for each instruction set. Their inputs and results pass through `black_box`, and the
//! vectors are spelt out, so that the compiler can neither drop a loop nor turn it into a library call.

use std::hint::black_box;

use crate::formats::benchmarks::node::Precision;

/// An array's length is a multiple of this many doubles: a page.
pub(super) const BLOCK: usize = 512;
pub(super) const SCALAR: f64 = 3.0;

/// In the order of `STREAM_KERNELS`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stream {
    Copy,
    Scale,
    Add,
    Triad,
}

impl Stream {
    pub(super) const ALL: [Self; 4] = [Self::Copy, Self::Scale, Self::Add, Self::Triad];

    /// As STREAM counts: the read that a cache makes before it writes a line is left out.
    pub(super) fn bytes_per_element(self) -> usize {
        if matches!(self, Self::Copy | Self::Scale) { 16 } else { 24 }
    }
}

/// How many flop were done, and the sum of all lanes.
type Arithmetic = unsafe fn(u32, f32) -> (f64, f64);

/// Kernels that this processor can run: only [`Kernels::available`] makes one.
#[derive(Clone, Copy)]
pub(super) struct Kernels {
    pub(super) name: &'static str,
    double: Arithmetic,
    single: Arithmetic,
    stream: unsafe fn(Stream, &mut [f64], &[f64], &[f64]),
}

impl Kernels {
    /// The widest first.
    pub(super) fn available() -> Vec<Self> {
        let mut all = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            all.extend(is_x86_feature_detected!("avx512f").then_some(avx512::KERNELS));
            all.extend((is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(avx2::KERNELS));
        }
        #[cfg(target_arch = "aarch64")]
        all.extend(std::arch::is_aarch64_feature_detected!("neon").then_some(neon::KERNELS));
        all.extend([portable::KERNELS]);
        all
    }

    /// Does x += x · growth on independent chains, `rounds` times over. Returns the flop done and the sum of all x.
    pub(super) fn arithmetic(&self, precision: Precision, rounds: u32, growth: f32) -> (f64, f64) {
        let kernel = if precision == Precision::Double { self.double } else { self.single };
        // SAFETY: `available` saw that the processor has these instructions.
        black_box(unsafe { kernel(rounds, black_box(growth)) })
    }

    /// Writes to `a` one of b, 3 b, b + c and b + 3 c.
    pub(super) fn stream(&self, kernel: Stream, a: &mut [f64], b: &[f64], c: &[f64]) {
        // SAFETY: `available` saw that the processor has these instructions.
        unsafe { (self.stream)(kernel, black_box(a), b, c) }
    }
}

/// There are enough chains to hide the latency of every FMA unit, and few enough to stay in registers.
macro_rules! arithmetic {
    ([$($features:literal)?] $name:ident, $float:ty, $chains:literal, $splat:expr, $store:expr, $multiply_add:expr) => {
        $(#[target_feature(enable = $features)])?
        fn $name(rounds: u32, growth: f32) -> (f64, f64) {
            let growth = $splat(<$float>::from(growth));
            let mut chains = black_box([$splat(1.0); $chains]);
            for _ in 0..rounds {
                for chain in &mut chains {
                    *chain = $multiply_add(*chain, growth, *chain);
                }
            }
            let (mut lanes, mut sum): ([$float; 16], f64) = ([0.0; 16], 0.0);
            for chain in chains {
                // SAFETY: no vector has over 16 lanes.
                unsafe { $store(lanes.as_mut_ptr(), chain) };
                sum += lanes.iter().map(|&lane| f64::from(lane)).sum::<f64>();
            }
            let lanes = size_of_val(&chains) / size_of::<$float>();
            (2.0 * f64::from(rounds) * lanes as f64, sum)
        }
    };
}

macro_rules! stream {
    ([$($features:literal)?] $splat:expr, $load:expr, $store:expr, $add:expr, $multiply:expr, $multiply_add:expr) => {
        $(#[target_feature(enable = $features)])?
        fn stream(kernel: Stream, a: &mut [f64], b: &[f64], c: &[f64]) {
            const STRIDE: usize = 32;
            let scalar = $splat(SCALAR);
            let lanes = size_of_val(&scalar) / size_of::<f64>();
            let (a, b, c) = (a.as_chunks_mut::<STRIDE>().0, b.as_chunks::<STRIDE>().0, c.as_chunks::<STRIDE>().0);
            macro_rules! each {
                ($result:expr) => {
                    for ((a, b), c) in a.iter_mut().zip(b).zip(c) {
                        for at in (0..STRIDE / lanes).map(|vector| vector * lanes) {
                            // SAFETY: the stride is a whole number of vectors.
                            unsafe {
                                let (b, c) = ($load(b.as_ptr().add(at)), $load(c.as_ptr().add(at)));
                                $store(a.as_mut_ptr().add(at), $result(b, c));
                            }
                        }
                    }
                };
            }
            match kernel {
                Stream::Copy => each!(|b, _| b),
                Stream::Scale => each!(|b, _| $multiply(b, scalar)),
                Stream::Add => each!(|b, c| $add(b, c)),
                Stream::Triad => each!(|b, c| $multiply_add(c, scalar, b)),
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use super::*;

    pub(super) const KERNELS: Kernels = Kernels { name: "AVX-512", double, single, stream };
    arithmetic! { ["avx512f"] double, f64, 12, _mm512_set1_pd, _mm512_storeu_pd, _mm512_fmadd_pd }
    arithmetic! { ["avx512f"] single, f32, 12, _mm512_set1_ps, _mm512_storeu_ps, _mm512_fmadd_ps }
    stream! {
        ["avx512f"] _mm512_set1_pd, _mm512_loadu_pd, _mm512_storeu_pd, _mm512_add_pd, _mm512_mul_pd, _mm512_fmadd_pd
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::*;

    pub(super) const KERNELS: Kernels = Kernels { name: "AVX2", double, single, stream };
    arithmetic! { ["avx2,fma"] double, f64, 12, _mm256_set1_pd, _mm256_storeu_pd, _mm256_fmadd_pd }
    arithmetic! { ["avx2,fma"] single, f32, 12, _mm256_set1_ps, _mm256_storeu_ps, _mm256_fmadd_ps }
    stream! {
        ["avx2,fma"] _mm256_set1_pd, _mm256_loadu_pd, _mm256_storeu_pd, _mm256_add_pd, _mm256_mul_pd, _mm256_fmadd_pd
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;

    use super::*;

    pub(super) const KERNELS: Kernels = Kernels { name: "NEON", double, single, stream };
    arithmetic! { ["neon"] double, f64, 24, vdupq_n_f64, vst1q_f64, |x, y, z| vfmaq_f64(z, x, y) }
    arithmetic! { ["neon"] single, f32, 24, vdupq_n_f32, vst1q_f32, |x, y, z| vfmaq_f32(z, x, y) }
    stream! {
        ["neon"] vdupq_n_f64, vld1q_f64, vst1q_f64, vaddq_f64, vmulq_f64, |x, y, z| vfmaq_f64(z, x, y)
    }
}

/// Whatever the compiler makes of plain arithmetic.
mod portable {
    use std::convert::identity;
    use std::ops::{Add, Mul};
    use std::ptr::{read, write};

    use super::*;

    fn multiply_add<T: Add<Output = T> + Mul<Output = T>>(x: T, y: T, z: T) -> T {
        x * y + z
    }

    pub(super) const KERNELS: Kernels = Kernels { name: "portable", double, single, stream };
    arithmetic! { [] double, f64, 24, identity::<f64>, write, multiply_add }
    arithmetic! { [] single, f32, 48, identity::<f32>, write, multiply_add }
    stream! { [] identity::<f64>, read, write, f64::add, f64::mul, multiply_add }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_counted_flop_is_done() {
        for kernels in Kernels::available() {
            for precision in [Precision::Double, Precision::Single] {
                // Each round is two flop on a lane, and doubles it.
                let (flop, sum) = kernels.arithmetic(precision, 10, 1.0);
                assert!(
                    flop > 0.0 && sum == 1024.0 * flop / 20.0,
                    "{} {precision:?}: {flop} flop gave {sum}",
                    kernels.name
                );
            }
        }
    }

    #[test]
    fn every_element_gets_what_stream_defines() {
        let (b, c): (Vec<f64>, Vec<f64>) = (0..2 * BLOCK).map(|at| (at as f64, (at * at) as f64)).unzip();
        for kernels in Kernels::available() {
            for (kernel, [of_b, of_c]) in Stream::ALL.into_iter().zip([[1.0, 0.0], [3.0, 0.0], [1.0, 1.0], [1.0, 3.0]])
            {
                let mut a = vec![-1.0; b.len()];
                kernels.stream(kernel, &mut a, &b, &c);
                assert!((0..a.len()).all(|at| a[at] == of_b * b[at] + of_c * c[at]), "{} {kernel:?}", kernels.name);
            }
        }
    }
}
