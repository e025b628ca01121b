//! Finds which MPI function a thread is in from its stack, so that calls need not spend time saying so.

use std::ffi::{CStr, c_int, c_void};
use std::{env, fs, ptr};

use super::Site;

/// Weft's own frames are fewer than this, even with nothing inlined.
const DEPTH: usize = 40;
/// Asks `dladdr1` for the object's `link_map`.
const RTLD_DL_LINKMAP: c_int = 2;

/// Return addresses, innermost first.
pub struct Stack(Vec<usize>);

struct Frame {
    /// The MPI function that it belongs to.
    call: Option<String>,
    site: Site,
}

/// The start of the loader's `link_map`.
#[repr(C)]
struct LoadedObject {
    bias: usize,
    name: *const libc::c_char,
}

impl Stack {
    pub fn capture() -> Self {
        let mut frames = [ptr::null_mut(); DEPTH];
        // SAFETY: the array has room for that many.
        let depth = unsafe { libc::backtrace(frames.as_mut_ptr(), DEPTH as c_int) };
        Self(frames[..depth as usize].iter().map(|frame| frame.addr()).collect())
    }

    /// The innermost MPI function, and where the program called it from.
    pub fn call(&self) -> (Option<String>, Option<Site>) {
        // A return address can be the first of the next line, or of the next function.
        let mut frames = self.0.iter().filter_map(|&address| Frame::at(address.checked_sub(1)?));
        let Some(entry) = frames.find(|frame| frame.call.is_some()) else { return (None, None) };
        // Fortran's entry point and a profiler's wrapper have the same name, in other libraries.
        let caller = frames.find(|frame| frame.site.file != entry.site.file && frame.call != entry.call);
        (entry.call, caller.map(|frame| frame.site))
    }
}

impl Frame {
    fn at(address: usize) -> Option<Self> {
        let mut object = ptr::null_mut::<c_void>();
        // SAFETY: the address is only compared. What comes back lasts while the object is loaded, as one with
        // a frame on a waiting thread's stack is.
        let (symbol, bias, file) = unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            if libc::dladdr1(ptr::without_provenance(address), &mut info, &mut object, RTLD_DL_LINKMAP) == 0 {
                return None;
            }
            let text = |text: *const libc::c_char| {
                text.as_ref().map(|_| CStr::from_ptr(text).to_string_lossy().into_owned())
            };
            let object = object.cast::<LoadedObject>().as_ref()?;
            (text(info.dli_sname), object.bias, text(object.name)?)
        };
        // The loader has no name for the program itself.
        let file = if file.is_empty() {
            env::current_exe().ok()?
        } else {
            fs::canonicalize(&file).unwrap_or(file.into())
        };
        let site =
            Site { file: file.to_string_lossy().into_owned(), address: address.wrapping_sub(bias) as u64 };
        Some(Self { call: symbol.as_deref().and_then(mpi_name), site })
    }
}

/// The standard's spelling of an entry point's name, whichever language's it is.
fn mpi_name(symbol: &str) -> Option<String> {
    let symbol = symbol.trim_end_matches('_').to_ascii_lowercase();
    let (first, rest) =
        symbol.strip_prefix('p').unwrap_or(&symbol).strip_prefix("mpi_")?.split_at_checked(1)?;
    Some(format!("MPI_{}{rest}", first.to_ascii_uppercase()))
}

#[cfg(test)]
mod tests {
    use super::mpi_name;

    #[test]
    fn every_spelling_of_an_entry_point_has_one_name() {
        for symbol in ["MPI_Comm_dup", "PMPI_Comm_dup", "mpi_comm_dup_", "pmpi_comm_dup__", "MPI_COMM_DUP"] {
            assert_eq!(mpi_name(symbol).as_deref(), Some("MPI_Comm_dup"));
        }
        assert_eq!(mpi_name("pthread_join").or(mpi_name("mpi_")), None);
    }
}
