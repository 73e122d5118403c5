//! Rational numbers of seconds, and how people write them.

use crate::halt::Halt;
use num_rational::Ratio;
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul};
use std::cmp::Ordering;
use std::fmt;
use std::time::Duration;

const NANOS: i64 = 1_000_000_000;
/// Longer decimals are noise from floating point, and are rounded to nanoseconds.
const EXACT_PLACES: usize = 12;

/// A whole number has the denominator 1. A count of nanoseconds that fits has [`NANOS`], so that the
/// usual sums need no gcd. Any other is in lowest terms. So equal times have equal fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Time {
    numer: i64,
    denom: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overflow;

impl From<Overflow> for Halt {
    fn from(_: Overflow) -> Halt {
        Halt::limit("the times are too large or too fine to share one 64-bit scale")
    }
}

impl Time {
    pub const ZERO: Time = Time::whole(0);
    pub const ONE: Time = Time::whole(1);
    pub const NANOSECOND: Time = Time { numer: 1, denom: NANOS };

    pub const fn whole(seconds: i64) -> Time {
        Time { numer: seconds, denom: 1 }
    }

    /// `denom` must be positive.
    pub fn new(numer: i64, denom: i64) -> Time {
        Time::from_ratio(Ratio::new(numer, denom))
    }

    pub fn from_nanos(nanos: i64) -> Time {
        if nanos % NANOS == 0 { Time::whole(nanos / NANOS) } else { Time { numer: nanos, denom: NANOS } }
    }

    /// `per_second` must be positive.
    #[inline]
    pub(super) fn from_ticks(count: i64, per_second: i64) -> Time {
        let nanos = nanos_in_a_tick(per_second).and_then(|tick| count.checked_mul(tick));
        nanos.map_or_else(|| Time::new(count, per_second), Time::from_nanos)
    }

    /// `None` if it is no whole number of such ticks.
    #[inline]
    pub(super) fn ticks(self, per_second: i64) -> Option<Result<i64, Overflow>> {
        // Division is slow, and most times are whole seconds or in the finest unit.
        let factor = match self.denom {
            1 => per_second,
            denom if denom == per_second => 1,
            _ => {
                if let Some((nanos, tick)) = self.nanos().zip(nanos_in_a_tick(per_second)) {
                    return (nanos % tick == 0).then_some(Ok(nanos / tick));
                }
                let (numer, denom) = self.ratio().into_raw();
                return (per_second % denom == 0)
                    .then(|| numer.checked_mul(per_second / denom).ok_or(Overflow));
            }
        };
        Some(self.numer.checked_mul(factor).ok_or(Overflow))
    }

    pub(super) fn is_at_most(self, ticks: i64, per_second: i64) -> bool {
        self <= Time { numer: ticks, denom: per_second }
    }

    /// In lowest terms.
    pub fn numer(self) -> i64 {
        *self.ratio().numer()
    }

    pub fn denom(self) -> i64 {
        *self.ratio().denom()
    }

    pub fn is_zero(self) -> bool {
        self.numer == 0
    }

    pub fn is_negative(self) -> bool {
        self.numer < 0
    }

    #[inline]
    pub fn plus(self, other: Time) -> Result<Time, Overflow> {
        let sum = match (self.denom, other.denom) {
            (1, 1) => self.numer.checked_add(other.numer).map(Time::whole),
            _ => self
                .nanos()
                .zip(other.nanos())
                .and_then(|(own, others)| own.checked_add(others))
                .map(Time::from_nanos),
        };
        sum.filter(|sum| sum.numer != i64::MIN).map_or_else(|| self.in_general(other, Ratio::checked_add), Ok)
    }

    #[inline]
    fn nanos(self) -> Option<i64> {
        match self.denom {
            NANOS => Some(self.numer),
            1 => self.numer.checked_mul(NANOS),
            _ => None,
        }
    }

    #[inline]
    pub fn minus(self, other: Time) -> Result<Time, Overflow> {
        self.plus(-other)
    }

    pub fn times(self, other: Time) -> Result<Time, Overflow> {
        let product = self.numer.checked_mul(other.numer).filter(|&product| product != i64::MIN);
        match (self.denom, other.denom, product) {
            (1, 1, Some(product)) => Ok(Time::whole(product)),
            (1, NANOS, Some(product)) | (NANOS, 1, Some(product)) => Ok(Time::from_nanos(product)),
            _ => self.in_general(other, Ratio::checked_mul),
        }
    }

    pub fn over(self, other: Time) -> Result<Time, Overflow> {
        match self.nanos().zip(other.nanos()) {
            Some((own, others)) if others > 0 && own % others == 0 => Ok(Time::whole(own / others)),
            _ => self.in_general(other, Ratio::checked_div),
        }
    }

    pub fn floor(self) -> i64 {
        self.numer.div_euclid(self.denom)
    }

    /// The greatest multiple of `unit` that is not above `self`.
    pub fn round_down(self, unit: Time) -> Result<Time, Overflow> {
        let above = i128::from(self.numer) * i128::from(unit.denom);
        let count = above.div_euclid(i128::from(self.denom) * i128::from(unit.numer));
        Time::whole(i64::try_from(count).map_err(|_| Overflow)?).times(unit)
    }

    pub fn round_up(self, unit: Time) -> Result<Time, Overflow> {
        if unit == Time::NANOSECOND && self.nanos().is_some() {
            return Ok(self);
        }
        let down = self.round_down(unit)?;
        if down == self { Ok(self) } else { down.plus(unit) }
    }

    /// A time from `low` to `high` with few digits. `dice` picks which.
    pub fn between(low: Time, high: Time, dice: u32) -> Result<Time, Overflow> {
        let gap = high.minus(low)?;
        let twentieth = i128::from(gap.numer) * i128::from(NANOS / 20) / i128::from(gap.denom);
        let unit = Time::from_nanos(10i64.pow(twentieth.max(1).ilog10().min(17)));
        let first = low.round_up(unit)?;
        if first > high {
            return Ok(low);
        }
        let choices = high.round_down(unit)?.minus(first)?.over(unit)?.floor() + 1;
        first.plus(unit.times(Time::whole(i64::from(dice) % choices))?)
    }

    /// Rounded down, and zero for a negative time.
    pub fn duration(self) -> Duration {
        let nanos = i128::from(self.numer) * i128::from(NANOS) / i128::from(self.denom);
        Duration::from_nanos(u64::try_from(nanos.max(0)).unwrap_or(u64::MAX))
    }

    pub fn from_duration(duration: Duration) -> Time {
        Time::from_nanos(i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX))
    }

    /// Seconds in one of the units `ns us ms s min h`.
    pub fn unit(name: &str) -> Option<Time> {
        Some(match name {
            "ns" => Time::NANOSECOND,
            "us" | "µs" => Time::new(1, 1_000_000),
            "ms" => Time::new(1, 1000),
            "s" => Time::ONE,
            "min" => Time::whole(60),
            "h" => Time::whole(3600),
            _ => return None,
        })
    }

    /// Reads `3`, `1.5`, `1e-3` or `7/2`. Nothing negative is a time.
    pub fn parse(text: &str) -> Option<Time> {
        Time::parse_to(text, EXACT_PLACES)
    }

    /// As [`Time::parse`], with every decimal rounded to nanoseconds.
    pub fn parse_nanos(text: &str) -> Option<Time> {
        Time::parse_to(text, 9)
    }

    /// Reads a number of seconds, or a number with a unit.
    pub fn parse_duration(text: &str) -> Option<Time> {
        let number = text.trim().trim_end_matches(char::is_alphabetic);
        let unit = match &text.trim()[number.len()..] {
            "" => Time::ONE,
            name => Time::unit(name)?,
        };
        Time::parse(number.trim_end())?.times(unit).ok()
    }

    /// With a unit that suits its size, such as `250 ms`.
    pub fn human(self) -> String {
        if self.is_zero() {
            return "0".to_owned();
        }
        let units = [("s", 1), ("ms", 1000), ("us", 1_000_000), ("ns", NANOS)];
        let scaled = units.iter().find_map(|&(name, factor)| {
            let amount = self.times(Time::whole(factor)).ok()?;
            (amount >= Time::ONE && self.places().is_some()).then(|| format!("{amount} {name}"))
        });
        scaled.unwrap_or_else(|| format!("{self} s"))
    }

    fn parse_to(text: &str, exact_places: usize) -> Option<Time> {
        if let Some((above, below)) = text.split_once('/') {
            return Time::parse_to(above, exact_places)?.over(Time::whole(digits(0, below)?)).ok();
        }
        if let Some((mantissa, exponent)) = text.split_once(['e', 'E']) {
            let exponent: i32 = exponent.parse().ok()?;
            return Time::parse_to(&shift_point(mantissa, exponent)?, exact_places);
        }
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let fraction = fraction.trim_end_matches('0');
        if fraction.len() <= exact_places {
            return Some(Time::from_ticks(
                digits(digits(0, whole)?, fraction)?,
                10i64.pow(fraction.len() as u32),
            ));
        }
        let (kept, dropped) = fraction.split_at_checked(9)?;
        if !dropped.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let nanos = digits(digits(0, whole)?, kept)?;
        Some(Time::from_nanos(nanos.checked_add(i64::from(dropped >= "5"))?))
    }

    /// How many decimal places write this exactly, if few enough do.
    fn places(self) -> Option<u32> {
        match self.denom {
            NANOS => {
                let shorter =
                    std::iter::successors(Some(self.numer), |rest| (rest % 10 == 0).then_some(rest / 10));
                Some(10 - shorter.count() as u32)
            }
            denom => (0..=EXACT_PLACES as u32).find(|&places| 10i64.pow(places) % denom == 0),
        }
    }

    /// In lowest terms.
    #[inline]
    fn ratio(self) -> Ratio<i64> {
        if self.denom != NANOS {
            return Ratio::new_raw(self.numer, self.denom);
        }
        let twos = self.numer.trailing_zeros().min(9);
        let (mut numer, mut denom) = (self.numer >> twos, NANOS >> twos);
        while numer % 5 == 0 && denom % 5 == 0 {
            (numer, denom) = (numer / 5, denom / 5);
        }
        Ratio::new_raw(numer, denom)
    }

    fn from_ratio(ratio: Ratio<i64>) -> Time {
        let (numer, denom) = ratio.into_raw();
        let nanos = nanos_in_a_tick(denom).and_then(|tick| numer.checked_mul(tick));
        nanos.filter(|&nanos| nanos != i64::MIN).map_or(Time { numer, denom }, Time::from_nanos)
    }

    #[inline(never)]
    fn in_general(
        self,
        other: Time,
        operation: fn(&Ratio<i64>, &Ratio<i64>) -> Option<Ratio<i64>>,
    ) -> Result<Time, Overflow> {
        // The least integer has no negation.
        let result = operation(&self.ratio(), &other.ratio()).filter(|ratio| *ratio.numer() != i64::MIN);
        result.map(Time::from_ratio).ok_or(Overflow)
    }
}

#[inline]
fn nanos_in_a_tick(per_second: i64) -> Option<i64> {
    let per_second = u32::try_from(per_second).ok()?;
    (NANOS as u32).is_multiple_of(per_second).then(|| (NANOS as u32 / per_second).into())
}

/// Appends decimal digits to `start`.
fn digits(start: i64, text: &str) -> Option<i64> {
    text.bytes().try_fold(start, |sum, byte| {
        let digit = char::from(byte).to_digit(10)?;
        sum.checked_mul(10)?.checked_add(i64::from(digit))
    })
}

/// Rewrites `mantissa * 10^exponent` as a plain decimal.
fn shift_point(mantissa: &str, exponent: i32) -> Option<String> {
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let distance = exponent.unsigned_abs() as usize;
    if distance > 400 || whole.len() + fraction.len() == 0 {
        return None;
    }
    let zeros = "0".repeat(distance);
    let padded = format!("{zeros}{whole}{fraction}{zeros}");
    let point = (distance + whole.len()).checked_add_signed(exponent as isize)?;
    let (before, after) = padded.split_at_checked(point)?;
    Some(format!("{before}.{after}"))
}

impl std::ops::Neg for Time {
    type Output = Time;

    fn neg(self) -> Time {
        Time { numer: self.numer.saturating_neg(), denom: self.denom }
    }
}

impl Default for Time {
    fn default() -> Time {
        Time::ZERO
    }
}

impl Ord for Time {
    fn cmp(&self, other: &Time) -> Ordering {
        let cross = |a: &Time, b: &Time| i128::from(a.numer) * i128::from(b.denom);
        cross(self, other).cmp(&cross(other, self))
    }
}

impl PartialOrd for Time {
    fn partial_cmp(&self, other: &Time) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A decimal where that is exact, else a fraction.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.places() {
            None => write!(f, "{}", self.ratio()),
            Some(places) => {
                // A long trace has millions of these, and `write!` is slow.
                let (size, denom) = (self.numer.unsigned_abs(), self.denom.unsigned_abs());
                let mut digits = itoa::Buffer::new();
                f.write_str(if self.is_negative() { "-" } else { "" })?;
                f.write_str(digits.format(size / denom))?;
                if places > 0 {
                    let unit = 10u64.pow(places);
                    let fraction = (u128::from(size % denom) * u128::from(unit) / u128::from(denom)) as u64;
                    f.write_str(".")?;
                    f.write_str(&digits.format(unit + fraction)[1..])?;
                }
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_and_writes_exactly() {
        for (text, shown) in [
            ("1.50", "1.5"),
            ("7/2", "3.5"),
            ("1/3", "1/3"),
            ("0.000", "0"),
            (".25", "0.25"),
            ("1e-05", "0.00001"),
            ("1.5E3", "1500"),
            ("0.30000000000000004", "0.3"),
            ("0.19999999999999998", "0.2"),
            ("1798884000.123456789", "1798884000.123456789"),
        ] {
            assert_eq!(Time::parse(text).map(|time| time.to_string()).as_deref(), Some(shown));
        }
    }

    #[test]
    fn arithmetic_is_that_of_fractions_and_equal_times_are_equal() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = || {
            let denom = [1, 1, 3, 8, 1_000, NANOS, NANOS, 7 * NANOS, 1_000 * NANOS][random.usize(..9)];
            Ratio::new(
                (random.i64(..) >> random.u32(1..64)) / 1_000 * [1_000, 125, 1][random.usize(..3)],
                denom,
            )
        };
        let exact = |time: Time| Ratio::new_raw(i128::from(time.numer()), i128::from(time.denom()));
        for _ in 0..50_000 {
            let ratios = [draw(), draw()];
            let [one, other] = ratios.map(Time::from_ratio);
            assert_eq!([one, other].map(|time| time.ratio().into_raw()), ratios.map(Ratio::into_raw));
            assert_eq!(one.cmp(&other), ratios[0].cmp(&ratios[1]));
            for (result, right, fits) in [
                (one.plus(other), exact(one).checked_add(&exact(other)), ratios[0].checked_add(&ratios[1])),
                (one.times(other), exact(one).checked_mul(&exact(other)), ratios[0].checked_mul(&ratios[1])),
                (one.over(other), exact(one).checked_div(&exact(other)), ratios[0].checked_div(&ratios[1])),
            ] {
                let Ok(time) = result else {
                    assert_eq!(fits, None);
                    continue;
                };
                assert_eq!((Some(exact(time)), time), (right, Time::new(time.numer(), time.denom())));
            }
            let size = one.max(-one);
            assert!(Time::parse(&size.to_string()).is_none_or(|read| read == size));
            assert!(size.is_zero() || (-size).to_string() == format!("-{size}"));
            let per_second = *ratios[1].denom();
            let count = exact(one) * i128::from(per_second);
            let ticks = count.is_integer().then(|| i64::try_from(count.to_integer()).map_err(|_| Overflow));
            assert_eq!(one.ticks(per_second), ticks);
            assert!(
                ticks.and_then(Result::ok).is_none_or(|ticks| Time::from_ticks(ticks, per_second) == one)
            );
        }
    }

    #[test]
    fn refuses_what_is_no_time() {
        for text in ["", ".", "-1", "1/0", "1/", "1.2.3", "x", "e5", "1e999", "99999999999999999999"] {
            assert_eq!(Time::parse(text), None, "{text}");
        }
    }

    #[test]
    fn durations_have_units() {
        assert_eq!(Time::parse_duration("250ms"), Some(Time::new(1, 4)));
        assert_eq!(Time::parse_duration("1.5 min"), Some(Time::whole(90)));
        assert_eq!(Time::parse_duration("2 weeks"), None);
        assert_eq!(Time::new(1, 4).human(), "250 ms");
        assert_eq!(Time::new(1, 3).human(), "1/3 s");
    }
}
