//! When something is run: the grammar, and the arithmetic across changes of the clock.
//!
//! Minutes and hours are lengths of time. Days, weeks and months keep to the clock on the wall.

use std::fmt;

use jiff::{
    Span, Timestamp,
    civil::{DateTime, Time},
    fmt::temporal::Pieces,
    tz::{Offset, TimeZone},
};
use serde::{Deserialize, Serialize};

const GRAMMAR: &str = "a schedule is `at TIME`, `every DURATION` or `from TIME every DURATION`";
const TIMES: &str = "write it like `2030-01-15T09:00`, `2030-01-15T09:00+02:00`, `17:00`, `5:30pm` or `5am tomorrow`";
const DAY_MINUTES: i64 = 24 * 60;
const MAX_MINUTES: i64 = 3_660 * DAY_MINUTES;
/// The usual name first, then the minutes in one.
const UNITS: [(&str, i64); 5] = [
    ("m min mins minute minutes", 1),
    ("h hr hrs hour hours", 60),
    ("d day days", DAY_MINUTES),
    ("w wk wks week weeks", 7 * DAY_MINUTES),
    ("mo month months", 30 * DAY_MINUTES),
];

/// Its JSON is a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Schedule {
    /// The first run, in seconds since 1970.
    start: i64,
    /// The same as it was asked for, which may be a time that the clock skips on that day.
    on_the_wall: String,
    zone: Zone,
    /// A number, and a unit's usual name.
    every: Option<(i64, String)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Zone {
    Named(String),
    /// Seconds east of UTC.
    Fixed(i32),
    /// The system's, which has no name.
    System,
}

impl Zone {
    fn of(zone: &TimeZone) -> Self {
        let fixed = zone.to_fixed_offset().map_or(Self::System, |offset| Self::Fixed(offset.seconds()));
        zone.iana_name().map_or(fixed, |name| Self::Named(name.to_owned()))
    }

    fn get(&self) -> TimeZone {
        let known = match self {
            Self::Named(name) => TimeZone::get(name).ok(),
            Self::Fixed(seconds) => Offset::from_seconds(*seconds).ok().map(TimeZone::fixed),
            Self::System => None,
        };
        known.unwrap_or_else(TimeZone::system)
    }
}

impl Schedule {
    /// A time without an offset is in `zone`.
    pub(super) fn parse(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Self, String> {
        let words: Vec<_> = text.split_whitespace().collect();
        let is = |at: usize, keyword: &str| words.get(at).is_some_and(|word| word.eq_ignore_ascii_case(keyword));
        let every_at = (0..words.len()).find(|at| is(*at, "every"));
        let every = every_at.map(|at| duration(&words[at + 1..].join(" "))).transpose()?;
        let (wall, start, zone) = match every_at {
            None if is(0, "at") => moment(&words[1..].join(" "), now, zone)?,
            Some(at) if is(0, "from") => moment(&words[1..at].join(" "), now, zone)?,
            Some(0) => {
                let now = Timestamp::from_second(now.as_second()).map_err(|error| error.to_string())?;
                (zone.to_datetime(now), now, zone.clone())
            }
            _ => return Err(GRAMMAR.to_owned()),
        };
        Ok(Self { start: start.as_second(), on_the_wall: wall.to_string(), zone: Zone::of(&zone), every })
    }

    /// The first run that is later than `now`. Each is counted from the start, so none drifts.
    pub(super) fn next_after(&self, now: Timestamp) -> Option<Timestamp> {
        let passed = now.as_second() - self.start;
        if passed < 0 {
            return Timestamp::from_second(self.start).ok();
        }
        let (count, unit) = self.every.as_ref()?;
        let (unit, step) = unit_of(unit).map(|(_, minutes)| (minutes, count * minutes))?;
        let steps = passed.checked_div(step * 60)?;
        if unit < DAY_MINUTES {
            return Timestamp::from_second(self.start + (steps + 1) * step * 60).ok();
        }
        let (wall, zone) = (self.on_the_wall.parse::<DateTime>().ok()?, self.zone.get());
        let run = |number: i64| {
            zone.to_timestamp(wall.checked_add(Span::new().try_days(number * step / DAY_MINUTES).ok()?).ok()?).ok()
        };
        (steps.max(1)..).map_while(run).find(|time| *time > now)
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let start = self.on_the_wall.replace('T', " ");
        let zone = match &self.zone {
            Zone::Named(name) => name.clone(),
            Zone::Fixed(seconds) => {
                Offset::from_seconds(*seconds).map(|offset| format!("UTC{offset}")).unwrap_or_default()
            }
            Zone::System => "local time".to_owned(),
        };
        let start = format!("{} {zone}", start.strip_suffix(":00").unwrap_or(&start));
        match &self.every {
            Some((count, unit)) => write!(formatter, "every {count}{unit} from {start}"),
            None => write!(formatter, "once at {start}"),
        }
    }
}

fn unit_of(name: &str) -> Option<(&'static str, i64)> {
    let (names, minutes) =
        UNITS.iter().find(|(names, _)| names.split(' ').any(|known| known.eq_ignore_ascii_case(name)))?;
    Some((names.split(' ').next()?, *minutes))
}

fn duration(text: &str) -> Result<(i64, String), String> {
    let (count, unit) = text.split_at(text.find(|char: char| !char.is_ascii_digit()).unwrap_or(text.len()));
    match count.parse::<i64>().ok().zip(unit_of(unit.trim())) {
        _ if unit.trim() == "M" => Err("write `m` for minutes or `mo` for months".into()),
        Some((count, (_, minutes))) if count.saturating_mul(minutes) > MAX_MINUTES => {
            Err("a duration is at most ten years".into())
        }
        Some((count @ 1.., (name, _))) => Ok((count, name.to_owned())),
        _ => Err(format!("`{text}` is no duration; write a number above 0 and m, h, d, w or mo, like `30m`")),
    }
}

/// The time on the wall, the instant, and the zone that relates them.
fn moment(text: &str, now: Timestamp, local: &TimeZone) -> Result<(DateTime, Timestamp, TimeZone), String> {
    let wrong = |cause: &dyn fmt::Display| format!("`{text}` is no time{cause}; {TIMES}");
    let (wall, offset, zone) = if text.get(4..5) == Some("-") {
        let pieces = Pieces::parse(text).map_err(|_| wrong(&""))?;
        let (offset, named) =
            (pieces.to_numeric_offset(), pieces.to_time_zone().map_err(|error| wrong(&format!(" ({error})")))?);
        let time = pieces.time().unwrap_or_default().with().subsec_nanosecond(0).build().map_err(|_| wrong(&""))?;
        (
            pieces.date().to_datetime(time),
            offset,
            named.or(offset.map(TimeZone::fixed)).unwrap_or_else(|| local.clone()),
        )
    } else {
        (next_on_the_clock(&text.to_lowercase(), now, local).ok_or_else(|| wrong(&""))?, None, local.clone())
    };
    let instant = offset.map_or_else(|| zone.clone(), TimeZone::fixed).to_timestamp(wall).map_err(|_| wrong(&""))?;
    Ok((if offset.is_some() { zone.to_datetime(instant) } else { wall }, instant, zone))
}

fn next_on_the_clock(text: &str, now: Timestamp, zone: &TimeZone) -> Option<DateTime> {
    let tomorrows = text.strip_suffix(" tomorrow").or(text.strip_prefix("tomorrow "));
    let (time, today) = (clock(tomorrows.unwrap_or(text))?, zone.to_datetime(now).date());
    let is_today = tomorrows.is_none() && zone.to_timestamp(today.to_datetime(time)).ok()? > now;
    Some(if is_today { today } else { today.tomorrow().ok()? }.to_datetime(time))
}

fn clock(text: &str) -> Option<Time> {
    let half = [("am", 0), ("pm", 12)]
        .into_iter()
        .find_map(|(ending, hours)| Some((text.strip_suffix(ending)?.trim_end(), hours)));
    let digits = half.map_or(text, |(digits, _)| digits);
    let (hour, minute) = digits.split_once(':').or(half.map(|_| (digits, "00")))?;
    let number = |text: &str| text.parse::<i8>().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()));
    let (hour, minute) = (number(hour)?, number(minute).filter(|_| minute.len() == 2)?);
    let hour = match half {
        Some((_, hours)) => (1..=12).contains(&hour).then(|| hour % 12 + hours)?,
        None => hour,
    };
    Time::new(hour, minute, 0, 0).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// New York's clocks go forward at 02:00 on 8 March 2026, and back at 02:00 on 1 November.
    #[track_caller]
    fn check(now: &str, text: &str, expected: &str) {
        let zone = TimeZone::get("America/New_York").unwrap();
        let now = zone.to_timestamp(format!("2026-{now}").parse().unwrap()).unwrap();
        let found = Schedule::parse(text, now, &zone).map(|schedule| {
            let schedule: Schedule = serde_json::from_value(serde_json::to_value(schedule).unwrap()).unwrap();
            let runs = std::iter::successors(schedule.next_after(now), |last| schedule.next_after(*last)).take(3);
            runs.map(|run| run.to_zoned_datetime(zone.clone()).strftime("%m-%d %H:%M %Z").to_string())
                .collect::<Vec<_>>()
                .join(", ")
        });
        match found {
            Ok(runs) => assert_eq!(runs, expected),
            Err(error) => assert!(!expected.is_empty() && error.contains(expected), "{error}"),
        }
    }

    #[test]
    fn times_are_read_as_people_write_them() {
        for (text, expected) in [
            ("at 5pm", "01-10 17:00 EST"),
            ("AT 5:30 PM", "01-10 17:30 EST"),
            ("at 12pm", "01-11 12:00 EST"),
            ("at 12am", "01-11 00:00 EST"),
            ("at 9:05", "01-11 09:05 EST"),
            ("at 5pm tomorrow", "01-11 17:00 EST"),
            ("at 2026-07-01 09:00", "07-01 09:00 EDT"),
            ("at 2026-01-15T09:00:00Z", "01-15 04:00 EST"),
            ("at 2026-01-15T09:00+02:00", "01-15 02:00 EST"),
            ("at 2026-01-15T09:00[Europe/Paris]", "01-15 03:00 EST"),
            ("at 2026-01-10T12:00", ""),
            ("every 90 mins", "01-10 13:30 EST, 01-10 15:00 EST, 01-10 16:30 EST"),
            ("every 1mo", "02-09 12:00 EST, 03-11 12:00 EDT, 04-10 12:00 EDT"),
            ("from 2019-01-03T12:00 every 1wk", "01-15 12:00 EST, 01-22 12:00 EST, 01-29 12:00 EST"),
        ] {
            check("01-10T12:00", text, expected);
        }
    }

    #[test]
    fn what_is_wrong_is_named() {
        let cases = [
            (
                "is no time",
                &["at", "at 5", "at 13pm", "at 0am", "at 24:00", "at 5:3pm", "at -1:00", "at 2026-02-30", "at 2026-é"]
                    [..],
            ),
            (
                "is no duration",
                &["every", "every 0m", "every -1h", "every 1.5h", "every 5", "every 5s", "every 1h 30m"],
            ),
            ("ten years", &["every 9223372036854775807mo"]),
            ("a schedule is", &["", "5pm", "from 5pm", "at 5pm every 1d"]),
        ];
        for (expected, texts) in cases {
            texts.iter().for_each(|text| check("01-10T12:00", text, expected));
        }
    }

    const MOMENT: &str = "(([0-9]{4}|9999|0000)-(0[0-9]|12)-[0-3][01]([T ](00|23):[05]9(:60)?)?(Z|[+-](0|2)5:59)?\
                          (\\[(Pacific/Apia|Australia/Lord_Howe|é)\\])?|[0-9]{1,3}(:[0-9é]{2})? ?([ap]m)?( tomorrow)?|.{0,6})";

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn fuzzed_schedules_are_refused_or_always_move_on(
            start in proptest::string::string_regex(&format!("((at|from) {MOMENT})?")).unwrap(),
            every in "( every ([0-9]{1,3}|[0-9]{0,20}) ?(m|h|d|w|mo|.))?",
            now in 0..253_402_000_000_i64,
        ) {
            let (now, zone) = (Timestamp::from_second(now).unwrap(), TimeZone::get("America/New_York").unwrap());
            if let Ok(schedule) = Schedule::parse(&(start + &every), now, &zone) {
                let runs: Vec<_> = std::iter::successors(Some(now), |last| schedule.next_after(*last)).take(4).collect();
                proptest::prop_assert!(runs.is_sorted_by(|a, b| a < b), "{schedule}: {runs:?}");
            }
        }
    }

    #[test]
    fn days_keep_to_the_wall_and_hours_to_their_length() {
        check("03-06T12:00", "from 9am every 1d", "03-07 09:00 EST, 03-08 09:00 EDT, 03-09 09:00 EDT");
        check("03-06T12:00", "from 9am every 24h", "03-07 09:00 EST, 03-08 10:00 EDT, 03-09 10:00 EDT");
        check("03-06T12:00", "from 2026-03-07T14:00Z every 1d", "03-07 09:00 EST, 03-08 10:00 EDT, 03-09 10:00 EDT");
        check("11-01T00:00", "every 1h", "11-01 01:00 EDT, 11-01 01:00 EST, 11-01 02:00 EST");
    }

    #[test]
    fn a_time_that_is_skipped_or_repeated_runs_once() {
        check("03-06T12:00", "from 2:30am every 1d", "03-07 02:30 EST, 03-08 03:30 EDT, 03-09 02:30 EDT");
        check("03-07T12:00", "from 2:30am every 1d", "03-08 03:30 EDT, 03-09 02:30 EDT, 03-10 02:30 EDT");
        check("10-30T12:00", "from 1:30am every 1d", "10-31 01:30 EDT, 11-01 01:30 EDT, 11-02 01:30 EST");
    }
}
