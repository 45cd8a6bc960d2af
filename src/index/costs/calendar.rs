//! The local day of a moment.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;

use crate::base::moment;

/// The days that it has been asked about, by the Unix millisecond at which each ends. Each has its start and its date.
#[derive(Default)]
pub struct Calendar(BTreeMap<i64, (i64, Date)>);

impl Calendar {
    pub fn date_of(&mut self, at: i64) -> Date {
        if let Some((_, (_, date))) =
            self.0.range(at.saturating_add(1)..).next().filter(|(_, (start, _))| *start <= at)
        {
            return *date;
        }
        let zone = moment::local_zone();
        let date = zone.to_datetime(Timestamp::from_millisecond(at).unwrap_or_default()).date();
        let start_of = |date: Date| Some(zone.to_timestamp(date.into()).ok()?.as_millisecond());
        self.0.extend(
            start_of(date)
                .zip(date.tomorrow().ok().and_then(start_of))
                .map(|(start, end)| (end, (start, date))),
        );
        date
    }
}
