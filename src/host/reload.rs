//! Has Pi reload once nothing would be cut off.

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Host;
use crate::base::backoff::Backoff;
use crate::base::error::{Error, Result};

/// Mail and jobs wait while one of these exists.
pub struct Hold(Rc<Host>);

impl Hold {
    pub fn new(host: &Rc<Host>) -> Self {
        host.holds.update(|holds| holds + 1);
        host.step();
        Self(host.clone())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.holds.update(|holds| holds - 1);
        self.0.step();
    }
}

pub async fn when_settled(host: &Rc<Host>) -> Result<Value> {
    if host.is_one_shot {
        return Err(Error::failed("the session is a print or JSON run, which ends by itself"));
    }
    let mut backoff = Backoff::up_to(Duration::from_millis(200));
    loop {
        if host.presence.borrow().published().session.settled {
            let _hold = Hold::new(host);
            // A person may have got in first, and Pi then does nothing.
            if host.link.call::<bool>("reload", ()).await? {
                return Ok(json!({ "reloaded": true }));
            }
        }
        backoff.pause().await;
    }
}
