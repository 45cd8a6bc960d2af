//! Durations as users write them: `90`, `30s`, `5m`, `2h`, `7d`, `1w`.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

/// Longer than anyone waits, and short enough to add to a clock.
const LONGEST_SECONDS: f64 = 100.0 * 365.0 * 86_400.0;
const UNITS: [(&str, f64); 7] =
    [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3_600.0), ("d", 86_400.0), ("w", 604_800.0), ("", 1.0)];

/// Reads a number of seconds, or text with a unit.
pub fn seconds(value: &Value) -> Result<f64, String> {
    let read = match value {
        Value::String(text) => UNITS.iter().find_map(|(unit, factor)| {
            text.trim().strip_suffix(unit)?.parse::<f64>().ok().map(|amount| amount * factor)
        }),
        other => other.as_f64(),
    };
    read.filter(|seconds| (0.0..=LONGEST_SECONDS).contains(seconds))
        .ok_or_else(|| format!("expected a duration such as 90, 30s, 5m, 2h or 7d, got {value}"))
}

/// In the largest unit that fits, rounded down.
pub fn brief(duration: Duration) -> String {
    match duration.as_secs() {
        0 if !duration.is_zero() => format!("{}ms", duration.as_millis()),
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let seconds = seconds(&Value::deserialize(deserializer)?).map_err(de::Error::custom)?;
        Ok(Self(Duration::from_secs_f64(seconds)))
    }
}

/// For a field that Lua gives in seconds, and that is stored in jiff's form.
pub fn optional<'de, D: Deserializer<'de>>(from: D) -> Result<Option<jiff::SignedDuration>, D::Error> {
    match Value::deserialize(from)? {
        number @ Value::Number(_) => seconds(&number).map(jiff::SignedDuration::from_secs_f64).map(Some),
        stored => serde_json::from_value(stored).map_err(|error| error.to_string()),
    }
    .map_err(de::Error::custom)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_every_unit() {
        for (text, expected) in [
            ("90", 90.0),
            ("30s", 30.0),
            ("5m", 300.0),
            ("2h", 7200.0),
            ("7d", 604_800.0),
            ("2w", 1_209_600.0),
            ("250ms", 0.25),
        ] {
            assert_eq!(seconds(&json!(text)), Ok(expected));
        }
        assert_eq!(seconds(&json!(1.5)), Ok(1.5));
    }

    #[test]
    fn refuses_what_is_no_duration() {
        for bad in
            [json!(""), json!("5x"), json!("-1"), json!("inf"), json!("nan"), json!("1e30"), json!(true)]
        {
            assert!(seconds(&bad).is_err(), "{bad}");
        }
    }
}
