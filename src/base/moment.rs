//! A point in time as users write it: how long ago, a local date, or RFC 3339.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serializer, de};
use serde_json::Value;

use super::duration;

/// The time zone is read again after this long, because it can change while a host runs.
const ZONE_LASTS: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug)]
pub struct Moment(pub Timestamp);

/// The system's time zone, read from its file. jiff would also look up the zone's name, which takes a
/// millisecond or more.
pub fn local_zone() -> TimeZone {
    static KNOWN: Mutex<Option<(Instant, TimeZone)>> = Mutex::new(None);
    let from_file = || TimeZone::tzif("Local", &fs::read("/etc/localtime").ok()?).ok();
    let find = || env::var_os("TZ").is_none().then(from_file).flatten().unwrap_or_else(TimeZone::system);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.take_if(|(since, _)| since.elapsed() > ZONE_LASTS);
    known.get_or_insert_with(|| (Instant::now(), find())).1.clone()
}

/// Always with milliseconds, so that times sort as text.
pub fn text(time: Timestamp) -> String {
    format!("{time:.3}")
}

/// In local time, with the day if that is not within the next hours.
pub fn on_clock(time: Timestamp) -> String {
    let is_soon = time.duration_since(Timestamp::now()).as_hours() < 20;
    local_zone().to_datetime(time).strftime(if is_soon { "%H:%M:%S" } else { "%b %-d %H:%M" }).to_string()
}

pub fn serialize<S: Serializer>(
    time: &(impl Into<Option<Timestamp>> + Copy),
    to: S,
) -> Result<S::Ok, S::Error> {
    match (*time).into() {
        Some(time) => to.serialize_some(&text(time)),
        None => to.serialize_none(),
    }
}

pub fn parse(value: &Value) -> Result<Timestamp, String> {
    let ago = duration::seconds(value)
        .ok()
        .and_then(|seconds| Timestamp::now().checked_sub(Duration::from_secs_f64(seconds)).ok());
    let text = value.as_str().unwrap_or_default().trim();
    ago.or_else(|| text.parse().ok())
        .or_else(|| local_zone().to_timestamp(text.parse::<DateTime>().ok()?).ok())
        .ok_or_else(|| {
            format!("expected a time ago such as 2h or 7d, or a date such as 2026-01-31, got {value}")
        })
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse(&Value::deserialize(deserializer)?).map(Self).map_err(de::Error::custom)
    }
}
