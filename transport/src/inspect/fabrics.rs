//! Finds out which fabrics work on this host.

use std::io;
use std::sync::Arc;

use weft_fabric::{Alarm, Fabric};
use weft_rdma::Ofi;

use crate::selection::Selection;
use crate::{Error, Result, Settings, service};

/// What came of opening each fabric.
#[non_exhaustive]
pub struct Fabrics {
    /// Each one's name, and either what it would use or why it cannot work.
    pub outcomes: Vec<(String, io::Result<String>)>,
    /// Those that would be tried within a host, in order.
    pub within: Vec<String>,
    /// Those that would be tried between hosts.
    pub between: Vec<String>,
    /// Names in the settings that were taken to mean something else.
    pub remarks: Vec<String>,
}

impl Fabrics {
    /// Opens every fabric as a job with these settings would, and closes it again.
    pub fn examine(settings: &Settings) -> Result<Self> {
        let selection = Selection::new(settings, Vec::new())?;
        let alarm = Arc::new(Alarm::new().map_err(Error::system("start the engine"))?);
        let examine = |fabric: &Arc<dyn Fabric>| {
            drop(fabric.open(&alarm)?);
            match fabric.name() {
                "ofi" => Ofi::new(settings.ofi_library.clone(), settings.ofi_provider.clone()).describe(),
                "tcp" => {
                    let hosts = service::listen_tcp(settings)?.1.hosts;
                    Ok(hosts.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
                }
                _ => Ok(String::new()),
            }
        };
        let outcomes = selection.all().iter().map(|fabric| (fabric.name().into(), examine(fabric))).collect();
        let Selection { preferences, remarks, .. } = selection;
        Ok(Self { outcomes, within: preferences.within, between: preferences.between, remarks })
    }
}
