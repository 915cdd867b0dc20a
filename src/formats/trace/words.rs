//! The words of one line, with numbers parsed straight from the bytes.

use crate::error::{Error, Result, excerpt};

#[derive(Clone)]
pub(super) struct Words<'a>(&'a [u8]);

impl<'a> Words<'a> {
    #[inline]
    pub(super) fn new(line: &'a [u8]) -> Self {
        Self(line.trim_ascii_start())
    }

    /// A comment runs to the end of the line.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        matches!(self.0, [] | [b'#', ..])
    }

    /// Only the next `count` words.
    pub(super) fn first(&self, count: usize) -> Self {
        let mut rest = self.clone();
        rest.by_ref().take(count).for_each(drop);
        Self(&self.0[..self.0.len() - rest.0.len()])
    }

    /// The next word if it is plain digits, which nearly all numbers are.
    #[inline]
    fn digits(&mut self) -> Option<u64> {
        const LONGEST: usize = 15;
        let (mut value, mut length) = (0_u64, 0);
        while let Some(digit) = self.0.get(length).map(|byte| byte.wrapping_sub(b'0')).filter(|&digit| digit < 10) {
            value = value.wrapping_mul(10).wrapping_add(digit.into());
            length += 1;
        }
        let rest = &self.0[length..];
        let is_word = (1..=LONGEST).contains(&length) && rest.first().is_none_or(u8::is_ascii_whitespace);
        is_word.then(|| {
            self.0 = rest.trim_ascii_start();
            value
        })
    }

    /// From `least` to `most`. `what` completes "... is missing".
    #[inline]
    pub(super) fn number(&mut self, what: &str, least: f64, most: f64) -> Result<f64> {
        let before = self.clone();
        match self.digits().map(|value| value as i64 as f64).or_else(|| self.any_number()) {
            Some(value) if (least..=most).contains(&value) => Ok(value),
            _ => Err(before.refusal(what, &format!("a number from {least} to {most:e}"))),
        }
    }

    #[inline]
    pub(super) fn integer(&mut self, what: &str, least: i64, most: i64) -> Result<i64> {
        let before = self.clone();
        let whole = |value: f64| (value as i64 as f64 == value).then_some(value as i64);
        match self.digits().map(|value| value as i64).or_else(|| self.any_number().and_then(whole)) {
            Some(value) if (least..=most).contains(&value) => Ok(value),
            _ => Err(before.refusal(what, &format!("a whole number from {} to {most}", least.max(0)))),
        }
    }

    fn any_number(&mut self) -> Option<f64> {
        std::str::from_utf8(self.next()?).ok()?.parse().ok()
    }

    #[cold]
    fn refusal(mut self, what: &str, wanted: &str) -> Error {
        match self.next() {
            Some(word) => Error::new(format!("`{}` cannot be {what}", quoted(word)), format!("write {wanted}")),
            None => Error::new(format!("{what} is missing"), "complete the line; was the file cut short?"),
        }
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        if self.is_empty() {
            return None;
        }
        let (word, rest) = self.0.split_at(self.0.iter().position(u8::is_ascii_whitespace).unwrap_or(self.0.len()));
        self.0 = rest.trim_ascii_start();
        Some(word)
    }
}

pub(super) fn quoted(word: &[u8]) -> String {
    excerpt(&String::from_utf8_lossy(word))
}
