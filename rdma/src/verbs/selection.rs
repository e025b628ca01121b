//! The user's choice of devices and ports.

use std::fmt;

/// A list of devices that cannot be understood.
#[derive(Debug, thiserror::Error)]
#[error(
    "\"{entry}\" is not a device: {reason}. Write DEVICE[:PORT][:sl=N][:tc=N][:pkey=N][:gid=N], \
     with commas between devices, such as mlx5_0:1,mlx5_1"
)]
pub struct MalformedDevices {
    entry: String,
    reason: &'static str,
}

/// What only a site's administrator can know about its network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Options {
    pub service_level: u8,
    pub traffic_class: u8,
    pub partition: Option<u16>,
    pub gid_index: Option<u8>,
}

/// One entry of the list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Choice {
    pub device: String,
    /// Every port, if there is none.
    pub port: Option<u8>,
    pub options: Options,
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.device)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

/// A blank list chooses nothing, which leaves the choice to us.
pub(super) fn parse(list: &str) -> Result<Vec<Choice>, MalformedDevices> {
    if list.trim().is_empty() {
        return Ok(Vec::new());
    }
    let named = |entry: &str| {
        parse_entry(entry).map_err(|reason| MalformedDevices { entry: entry.trim().into(), reason })
    };
    list.split(',').map(named).collect()
}

fn parse_entry(entry: &str) -> Result<Choice, &'static str> {
    let mut fields = entry.split(':').map(str::trim).peekable();
    let is_name = |name: &&str| !name.is_empty() && !name.contains([' ', '\t', '/', '=', ';']);
    let device = fields.next().filter(is_name).ok_or("it does not begin with one name")?.into();
    let port = fields.next_if(|field| !field.contains('='));
    let port = port.map(|port| number(port).filter(|&port| port > 0).ok_or("a port is from 1 to 255"));
    let (port, mut options) = (port.transpose()?, Options::default());
    for field in fields {
        match field.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
            Some(("sl", value)) => {
                options.service_level = number(value).filter(|&sl| sl < 16).ok_or("sl is from 0 to 15")?;
            }
            Some(("tc", value)) => options.traffic_class = number(value).ok_or("tc is from 0 to 255")?,
            Some(("pkey", value)) => options.partition = Some(number(value).ok_or("pkey is up to 0xffff")?),
            Some(("gid", value)) => options.gid_index = Some(number(value).ok_or("gid is from 0 to 255")?),
            _ => return Err("it has an unknown option"),
        }
    }
    Ok(Choice { device, port, options })
}

fn number<T: TryFrom<u32>>(text: &str) -> Option<T> {
    let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16));
    parsed.ok()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_and_options_are_optional_and_spaces_are_ignored() {
        let choices = parse(" mlx5_0 : 2 , mlx5_1:sl=3: pkey = 0x8001:tc=106:gid=5").unwrap();
        assert_eq!(choices.iter().map(Choice::to_string).collect::<Vec<_>>(), ["mlx5_0:2", "mlx5_1"]);
        let options =
            Options { service_level: 3, traffic_class: 106, partition: Some(0x8001), gid_index: Some(5) };
        assert_eq!([choices[0].options, choices[1].options], [Options::default(), options]);
        assert_eq!(parse(" ").unwrap(), []);
    }

    #[test]
    fn a_malformed_entry_is_named() {
        for entry in ["", ":1", "mlx5_0:", "mlx5_0:0", "mlx5_0:x", "a b", "a:1:2", "a:sl=16", "a:speed=1"] {
            let error = parse(&format!("mlx5_1,{entry}")).unwrap_err().to_string();
            assert!(error.starts_with(&format!("\"{entry}\" is not a device")), "{error}");
        }
    }
}
