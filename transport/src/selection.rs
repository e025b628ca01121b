//! Which fabrics this process is willing to use, and in what order.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weft_fabric::Fabric;
use weft_rdma::{Ofi, Verbs};

use crate::settings::Fabrics;
use crate::{Result, Settings};

pub const SHM: &str = "shm";

/// Fabric names, best first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Preferences {
    pub within: Vec<String>,
    pub between: Vec<String>,
}

impl Preferences {
    pub fn for_peer(&self, local: bool) -> &[String] {
        if local { &self.within } else { &self.between }
    }
}

pub struct Selection {
    fabrics: Vec<Arc<dyn Fabric>>,
    pub preferences: Preferences,
    /// The setting that named the fabrics, if one did.
    pub named_by: Option<String>,
    /// Why default fabrics were left out.
    pub skipped: Vec<String>,
    /// Names that were taken to mean something else.
    pub remarks: Vec<String>,
}

/// `mlx` is Intel's provider for InfiniBand by way of UCX, which only Intel MPI can use.
fn wants_mlx(settings: &Settings) -> bool {
    settings.ofi_provider.as_ref().is_some_and(|provider| provider.eq_ignore_ascii_case("mlx"))
}

impl Selection {
    /// `added` are the program's own fabrics, which are used only if named.
    pub fn new(settings: &Settings, added: Vec<Arc<dyn Fabric>>) -> Result<Self> {
        let verbs = Verbs::new(settings.devices.as_deref()).expect("checked when the setting was read");
        let named = settings.fabrics.as_ref().or(settings.fabrics_list.as_ref());
        let ofi = Ofi::new(settings.ofi_library.clone(), settings.ofi_provider.clone());
        // Weft's own TCP is better than libfabric's, so only a user who names `ofi` gets that.
        let names_ofi = |named: &Fabrics| named.within.iter().chain(&named.between).any(|name| name == "ofi");
        let ofi = if named.is_some_and(names_ofi) { ofi } else { ofi.on_adapters_only() };
        let mut fabrics: Vec<Arc<dyn Fabric>> =
            vec![Arc::new(weft_shm::Shm), Arc::new(verbs), Arc::new(ofi), Arc::new(weft_tcp::Tcp)];
        fabrics.extend(added);
        let (mut defaults, mut skipped) = (Vec::new(), Vec::new());
        let has_verbs = Verbs::is_present() || settings.devices.is_some();
        for (name, present) in
            [("verbs", has_verbs), ("ofi", Ofi::is_present() && !wants_mlx(settings)), ("tcp", true)]
        {
            match present {
                true => defaults.push(name.to_owned()),
                false => skipped.push(format!("{name}: this host has no adapter for it")),
            }
        }
        let preferences =
            Preferences { within: [&[SHM.to_owned()], &defaults[..]].concat(), between: defaults };
        let mut selection = Self { fabrics, preferences, named_by: None, skipped, remarks: Vec::new() };
        if let Some(named) = named {
            let fallback = settings.fallback == Some(true) && named.given.name.starts_with("I_MPI");
            let mut between = selection.resolve(named, &named.between, fallback, wants_mlx(settings))?;
            between.retain(|name| name != SHM);
            let within = match settings.fabrics {
                Some(_) => selection.resolve(named, &named.within, fallback, wants_mlx(settings))?,
                None => vec![SHM.to_owned()],
            };
            selection.preferences = Preferences { within, between };
            selection.named_by = Some(format!("{}={}", named.given.name, named.given.text));
            selection.skipped.clear();
            selection.remarks.dedup();
        }
        Ok(selection)
    }

    /// Turns the names that users write into those of fabrics.
    fn resolve(
        &mut self,
        named: &Fabrics,
        names: &[String],
        fallback: bool,
        mlx: bool,
    ) -> Result<Vec<String>> {
        let defaults = &self.preferences.between;
        let mut resolved: Vec<String> = Vec::new();
        for name in names {
            match &**name {
                "tmi" | "ofi" if name == "tmi" || mlx => {
                    let absent = if name == "tmi" { "tmi fabric" } else { "mlx provider" };
                    self.remarks
                        .push(format!("there is no {absent}; using {} instead", defaults.join(" or ")));
                    resolved.extend(defaults.clone());
                }
                name if self.get(name).is_some() => resolved.push(name.to_owned()),
                "ofa" | "dapl" => resolved.push("verbs".to_owned()),
                _ => {
                    let valid: Vec<&str> = self.fabrics.iter().map(|fabric| fabric.name()).collect();
                    return Err(named
                        .given
                        .invalid(format!("there is no fabric {name:?}; there are {}", valid.join(", "))));
                }
            }
        }
        resolved.extend(defaults.iter().filter(|_| fallback).cloned());
        let first_mentions =
            resolved.iter().enumerate().filter(|(index, name)| !resolved[..*index].contains(name));
        Ok(first_mentions.map(|(_, name)| name.clone()).collect())
    }

    /// The fabrics that some peer may be reached by.
    pub fn usable(&self) -> Vec<Arc<dyn Fabric>> {
        let Preferences { within, between } = &self.preferences;
        let is_named =
            |fabric: &&Arc<dyn Fabric>| within.iter().chain(between).any(|name| name == fabric.name());
        self.fabrics.iter().filter(is_named).cloned().collect()
    }

    pub fn all(&self) -> &[Arc<dyn Fabric>] {
        &self.fabrics
    }

    pub fn get(&self, name: &str) -> Option<&Arc<dyn Fabric>> {
        self.fabrics.iter().find(|fabric| fabric.name() == name)
    }
}
