//! Hosts, as lists and host files name them.

use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// One entry of a host list.
///
/// ```
/// use weft_launch::Host;
///
/// for text in ["fd00::2 slots=4", "[fd00::2]:4"] {
///     assert_eq!(text.parse(), Ok(Host { name: "fd00::2".into(), slots: 4 }));
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Host {
    /// A name or an address, which may follow `user@`.
    pub name: String,
    /// How many ranks it takes before the next entry has its turn.
    pub slots: u32,
}

/// Reads `NAME`, `NAME:SLOTS` or `NAME slots=SLOTS`. An IPv6 address needs brackets before a colon.
impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut words = text.split_whitespace();
        let first = words.next().ok_or("a host's name is missing")?;
        let (name, mut slots) = match first.rsplit_once(':') {
            Some((name, slots)) if !first.ends_with(']') && !is_ipv6(first) => (name, Some(count(slots)?)),
            _ => (first, None),
        };
        let mut most = None;
        for word in words {
            match word.split_once('=') {
                Some(("slots", number)) if slots.is_none() => slots = Some(count(number)?),
                Some(("max_slots" | "max-slots", number)) => most = Some(count(number)?),
                _ => return Err(format!("{word:?} is unexpected: write HOST, HOST:N or HOST slots=N")),
            }
        }
        let bare = name.replace(['[', ']'], "");
        // A name goes to ssh as an argument, where one that starts with a dash would be an option.
        let (text, marks) = if is_ipv6(&bare) { (&*bare, "._-@:%") } else { (name, "._-@") };
        let is_plain = text.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter));
        if text.is_empty() || text.starts_with('-') || !is_plain {
            return Err(format!("{name:?} is not a host's name or address"));
        }
        Ok(Self { name: bare, slots: slots.or(most).unwrap_or(1) })
    }
}

fn count(text: &str) -> Result<u32, String> {
    text.parse().ok().filter(|&slots| slots > 0).ok_or_else(|| format!("{text:?} is not a number of slots"))
}

/// Allows for `user@` before it and `%interface` after it.
fn is_ipv6(name: &str) -> bool {
    let address = name.rsplit('@').next().and_then(|rest| rest.split('%').next());
    address.is_some_and(|address| address.parse::<Ipv6Addr>().is_ok())
}

pub(crate) fn own_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Whether `name` is this host. It is never looked up, since a name server may be slow or wrong.
pub(crate) fn is_this_host(name: &str) -> bool {
    if let Ok(address) = name.parse::<IpAddr>() {
        let interfaces = || if_addrs::get_if_addrs().unwrap_or_default();
        return address.is_loopback() || interfaces().iter().any(|interface| interface.ip() == address);
    }
    let own = own_name();
    let names = [Some("localhost"), Some(&own), own.split('.').next()];
    names
        .into_iter()
        .flatten()
        .chain(crate::slurm::this_node().as_deref())
        .any(|own| own.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::Host;

    #[test]
    fn every_spelling_gives_a_name_and_slots() {
        for (text, name, slots) in [
            ("a", "a", 1),
            ("me@a.test:4", "me@a.test", 4),
            ("a\tslots=4  max_slots=8", "a", 4),
            ("a max-slots=8", "a", 8),
            ("10.0.0.1:2", "10.0.0.1", 2),
            ("fd00::2:4", "fd00::2:4", 1),
            ("[::1]", "::1", 1),
            ("me@[fe80::1%eth0]:3", "me@fe80::1%eth0", 3),
        ] {
            assert_eq!(text.parse(), Ok(Host { name: name.into(), slots }));
        }
    }

    #[test]
    fn no_garbled_entry_gives_a_name_that_a_shell_or_ssh_would_interpret() {
        let samples = ["me@a.test:4", "a slots=4 max_slots=8", "me@[fe80::1%eth0]:3", "-o$(a);`b`'\"*"];
        let hosts = weft_fabric::fuzz::garbled(&samples, 50_000).filter_map(|text| text.parse().ok());
        for Host { name, slots } in hosts {
            let is_plain =
                name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-@:%".contains(letter));
            assert!(is_plain && !name.is_empty() && !name.starts_with('-') && slots > 0, "{name:?}");
        }
    }

    #[test]
    fn a_bad_entry_is_quoted() {
        for (text, quoted) in [
            ("a:0", "0"),
            ("a:four", "four"),
            ("a 4", "4"),
            ("a:2 slots=3", "slots=3"),
            ("a:2:3", "a:2"),
            (":2", ""),
            ("-oX", "-oX"),
            ("a,b", "a,b"),
            ("n[1-4]", "n[1-4]"),
        ] {
            assert!(text.parse::<Host>().unwrap_err().starts_with(&format!("{quoted:?}")), "{text}");
        }
    }
}
