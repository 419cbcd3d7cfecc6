//! Limits how often each address may do something.

use std::{
    collections::HashMap,
    net::IpAddr,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

const MINUTE: Duration = Duration::from_secs(60);

/// A minute's share may be used at once, and comes back evenly.
pub(crate) struct Rate {
    cost: Duration,
    /// When each address will have its whole share again.
    rested_at: Mutex<HashMap<IpAddr, Instant>>,
}

impl Rate {
    /// 0 is no limit.
    pub(crate) fn per_minute(times: u32) -> Self {
        Self { cost: MINUTE.checked_div(times).unwrap_or_default(), rested_at: Mutex::default() }
    }

    /// The error is how long to wait.
    pub(crate) fn check(&self, address: IpAddr, now: Instant) -> Result<(), Duration> {
        let debt = self.rested_at.lock().get(&address).map_or(Duration::ZERO, |at| at.saturating_duration_since(now));
        (debt + self.cost).checked_sub(MINUTE).filter(|wait| !wait.is_zero()).map_or(Ok(()), Err)
    }

    pub(crate) fn take(&self, address: IpAddr, now: Instant) -> Result<(), Duration> {
        self.check(address, now)?;
        let mut rested_at = self.rested_at.lock();
        if rested_at.len() == rested_at.capacity() {
            rested_at.retain(|_, at| *at > now);
        }
        let at = rested_at.entry(address).or_insert(now);
        *at = now.max(*at) + self.cost;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_comes_back_evenly_and_is_each_address_s_own() {
        let (rate, now) = (Rate::per_minute(3), Instant::now());
        let [one, other] = [[10, 0, 0, 1], [10, 0, 0, 2]].map(IpAddr::from);
        assert_eq!([(); 4].map(|()| rate.take(one, now)), [Ok(()), Ok(()), Ok(()), Err(MINUTE / 3)]);
        assert_eq!(rate.take(other, now), Ok(()));
        assert_eq!([(); 2].map(|()| rate.take(one, now + MINUTE / 3)), [Ok(()), Err(MINUTE / 3)]);
    }
}
