//! Describes where a harness sends its requests, without keeping what may be a key in that address.

use xxhash_rust::xxh3::xxh3_64;

use crate::base::error::{Error, Result};
use crate::state::session_limits::Endpoint;

/// `settings` are the names and values that decide the address. None at all means the provider's own.
pub fn of(provider: &str, settings: &[(String, String)]) -> Endpoint {
    let show = |(name, value): &(String, String)| match value.parse::<ureq::http::Uri>() {
        Ok(address) if address.scheme().is_some() => {
            address.authority().and_then(|place| place.as_str().rsplit('@').next()).unwrap_or(name).to_owned()
        }
        _ => name.clone(),
    };
    let shown = settings.iter().map(show).reduce(|all, one| format!("{all}, {one}"));
    let whole: String =
        settings.iter().map(|(name, value)| format!("{name}={}\n", value.trim_end_matches('/'))).collect();
    Endpoint {
        of: provider.into(),
        shown: shown.unwrap_or_else(|| "the provider's own server".into()),
        digest: format!("{:016x}", xxh3_64(whole.as_bytes())),
    }
}

/// The bridge's half is in `pi/extension/refusal.ts`.
pub fn require_same(earlier: &Endpoint, now: &Endpoint) -> Result<()> {
    if earlier.digest == now.digest {
        return Ok(());
    }
    let other = if earlier.shown == now.shown { "another address there" } else { &now.shown };
    Err(Error::failed(format!("the conversation has gone to {}, and from here it would go to {other}", earlier.shown))
        .hint("Try again with the variables and settings that it had. To move it, open it yourself with `pix resume`."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_compared_whole_and_shown_without_secrets() {
        let at = |address: &str| of("p", &[("URL".into(), address.into())]);
        assert_eq!(at("https://me:secret@gateway:8/secret?secret").shown, "gateway:8");
        assert!(require_same(&at("http://a/v1/"), &at("http://a/v1")).is_ok());
        assert!(
            require_same(&at("http://a/one"), &at("http://a/two"))
                .unwrap_err()
                .message
                .contains("another address")
        );
        assert!(require_same(&at("http://a"), &of("p", &[])).unwrap_err().message.contains("own server"));
    }
}
