//! The copies of libfabric that Weft is tested with.

use std::env;
use std::path::PathBuf;

/// Names a libfabric 2.x.
const NEWER: &str = "WEFT_HWTESTS_LIBFABRIC2";

/// A libfabric and one of its providers.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The library.
    pub library: PathBuf,
    /// As in `FI_PROVIDER`.
    pub provider: &'static str,
}

impl Setup {
    /// `provider` in Debian's libfabric.
    pub fn debian(provider: &'static str) -> Self {
        let library = PathBuf::from(format!("/usr/lib/{}-linux-gnu/libfabric.so.1", env::consts::ARCH));
        assert!(library.exists(), "there is no {library:?}: install Debian's `libfabric1` package");
        Self { library, provider }
    }

    /// `provider` in libfabric 2.x.
    pub fn newer(provider: &'static str) -> Self {
        let library = env::var_os(NEWER).map(PathBuf::from).filter(|library| library.exists());
        let library = library.unwrap_or_else(|| {
            panic!(
                "run `micromamba create -p FOLDER -c conda-forge 'libfabric>=2'`, and set {NEWER} to \
                 FOLDER/lib/libfabric.so.1"
            )
        });
        Self { library, provider }
    }

    /// Each of `providers` in both libraries.
    pub fn each(providers: &[&'static str]) -> Vec<Self> {
        providers.iter().flat_map(|provider| [Self::debian(provider), Self::newer(provider)]).collect()
    }

    /// The variables that choose it.
    pub fn variables(&self) -> [(&'static str, String); 2] {
        [("WEFT_OFI_LIBRARY", self.library.display().to_string()), ("FI_PROVIDER", self.provider.into())]
    }
}
