//! MPI's error classes, and an error on its way to a handler.

use std::ffi::c_int;

use weft_transport::ErrorKind;

use crate::handle::Handle;
use crate::{abi, error_code};

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! classes {
    ($($number:literal $class:ident $name:ident $meaning:literal,)*) => {
        /// An error class. All of the standard's are here, because programs ask for their strings.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Class {
            $($class = $number,)*
        }

        impl Class {
            pub const ALL: &[Self] = &[$(Self::$class),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$class => concat!("MPI_ERR_", stringify!($name)),)*
                }
            }

            pub fn meaning(self) -> &'static str {
                match self {
                    $(Self::$class => $meaning,)*
                }
            }
        }
    };
}

classes! {
    1 Buffer BUFFER "a buffer's address is not valid",
    2 Count COUNT "a count is not valid",
    3 Type TYPE "a datatype is not valid",
    4 Tag TAG "a tag is not valid",
    5 Comm COMM "a communicator is not valid",
    6 Rank RANK "a rank is not valid",
    7 Root ROOT "the root is not valid",
    8 Group GROUP "a group is not valid",
    9 Op OP "the operation is not valid",
    10 Topology TOPOLOGY "the topology is not valid",
    11 Dims DIMS "a dimension is not valid",
    12 Arg ARG "an argument is not valid",
    13 Unknown UNKNOWN "the cause is not known",
    14 Truncate TRUNCATE "a message is longer than its receive buffer",
    15 Other OTHER "no other class fits the cause",
    16 Intern INTERN "the library itself is at fault",
    17 InStatus IN_STATUS "each status holds its request's error code",
    18 Pending PENDING "the request has neither completed nor failed",
    19 Request REQUEST "a request is not valid",
    20 Access ACCESS "access to the file is denied",
    21 Amode AMODE "the file's access mode is not valid",
    22 BadFile BAD_FILE "the file name is not valid",
    23 Conversion CONVERSION "a data conversion function failed",
    24 DupDatarep DUP_DATAREP "the data representation is already registered",
    25 FileExists FILE_EXISTS "the file already exists",
    26 FileInUse FILE_IN_USE "some process has the file open",
    27 File FILE "a file handle is not valid",
    28 Info INFO "an info object is not valid",
    29 InfoKey INFO_KEY "an info key is too long",
    30 InfoValue INFO_VALUE "an info value is too long",
    31 InfoNokey INFO_NOKEY "the info object has no such key",
    32 Io IO "input or output failed",
    33 Name NAME "no port is published under that name",
    34 NoMem NO_MEM "there is not enough memory",
    35 NotSame NOT_SAME "the processes disagree about a collective call",
    36 NoSpace NO_SPACE "the file system is full",
    37 NoSuchFile NO_SUCH_FILE "the file does not exist",
    38 Port PORT "the port name is not valid",
    39 Quota QUOTA "a quota is used up",
    40 ReadOnly READ_ONLY "the file is read-only",
    41 Service SERVICE "the service name is not valid",
    42 Spawn SPAWN "the processes could not be started",
    43 UnsupportedDatarep UNSUPPORTED_DATAREP "the data representation is not supported",
    44 UnsupportedOperation UNSUPPORTED_OPERATION "the operation is not supported",
    45 Win WIN "a window is not valid",
    46 Base BASE "a base address is not valid",
    47 Locktype LOCKTYPE "the lock type is not valid",
    48 Keyval KEYVAL "an attribute key is not valid",
    49 RmaConflict RMA_CONFLICT "accesses to a window conflict",
    50 RmaSync RMA_SYNC "one-sided calls are wrongly synchronised",
    51 Size SIZE "a size is not valid",
    52 Disp DISP "a displacement is not valid",
    53 Assert ASSERT "an assertion is not valid",
    55 RmaRange RMA_RANGE "the target memory is outside the window",
    56 RmaAttach RMA_ATTACH "the memory cannot be attached",
    57 RmaShared RMA_SHARED "the memory cannot be shared",
    58 RmaFlavor RMA_FLAVOR "the window is of the wrong kind",
    75 Session SESSION "a session is not valid",
    76 ProcAborted PROC_ABORTED "a process that the operation needs has ended",
    77 ValueTooLarge VALUE_TOO_LARGE "a value is too large to store",
    80 Errhandler ERRHANDLER "an error handler is not valid",
}

impl Class {
    pub fn from_number(number: c_int) -> Option<Self> {
        Self::ALL.iter().copied().find(|&class| class as c_int == number)
    }
}

/// The communicator or window whose handler takes an error, as the bits of its handle.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Owner(pub u32);

impl Owner {
    /// Errors about files are always returned.
    pub const FILE: Self = Self(0);
}

impl<H: Handle> From<H> for Owner {
    #[inline(always)]
    fn from(handle: H) -> Self {
        Self(handle.bits())
    }
}

/// A failed call. One pointer wide, so that a `Result<()>` is one register.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    class: Class,
    cause: String,
    owner: Option<Owner>,
    /// The program's own code for it, which is passed on unchanged.
    code: Option<c_int>,
}

impl Error {
    pub fn new(class: Class, cause: String) -> Self {
        Self(Box::new(Details { class, cause, owner: None, code: None }))
    }

    /// An error that the program reports.
    #[cold]
    pub fn from_code(code: c_int) -> Self {
        let class = error_code::class(code).ok().and_then(Class::from_number).unwrap_or(Class::Other);
        let text = error_code::describe(code).unwrap_or_default();
        let mut error =
            Self::new(class, format!("the program reported code {code}: {}", String::from_utf8_lossy(&text)));
        error.0.code = Some(code);
        error
    }

    /// For what one of the program's functions returned.
    pub fn check(code: c_int) -> Result<()> {
        if code == abi::SUCCESS { Ok(()) } else { Err(Self::from_code(code)) }
    }

    /// Builds the cause out of line, so that the check which leads here costs its caller one branch.
    #[cold]
    #[inline(never)]
    pub fn lazily(class: Class, cause: impl FnOnce() -> String) -> Self {
        Self::new(class, cause())
    }

    /// Sends the error to this communicator's or window's handler, unless it is already bound for another's.
    #[cold]
    pub fn on(mut self, owner: impl Into<Owner>) -> Self {
        self.0.owner.get_or_insert(owner.into());
        self
    }

    pub fn class(&self) -> Class {
        self.0.class
    }

    pub fn code(&self) -> Option<c_int> {
        self.0.code
    }

    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    pub fn owner(&self) -> Option<Owner> {
        self.0.owner
    }
}

impl From<weft_transport::Error> for Error {
    #[cold]
    #[inline(never)]
    fn from(error: weft_transport::Error) -> Self {
        let class = match error.kind() {
            ErrorKind::Rank { .. } => Class::Rank,
            ErrorKind::Tag { .. } => Class::Tag,
            ErrorKind::Truncated { .. } => Class::Truncate,
            ErrorKind::Buffer(_) => Class::NotSame,
            ErrorKind::PeerLost { .. } | ErrorKind::PeerFinished { .. } | ErrorKind::NoSenderLeft { .. } => {
                Class::ProcAborted
            }
            ErrorKind::HalfChanged { .. } => Class::ProcAborted,
            ErrorKind::NotAttached { .. } => Class::RmaRange,
            ErrorKind::NotShared(_) => Class::RmaShared,
            ErrorKind::System { cause, .. } if cause.kind() == std::io::ErrorKind::OutOfMemory => {
                Class::NoMem
            }
            // No reduction of MPI's can panic, which is the other cause.
            ErrorKind::Faltered { .. } => Class::NoMem,
            ErrorKind::Port(_) => Class::Port,
            ErrorKind::Bridge(_) => Class::Comm,
            ErrorKind::Name(_) => Class::Name,
            ErrorKind::Service(_) => Class::Service,
            ErrorKind::Spawn(_) => Class::Spawn,
            _ => Class::Other,
        };
        Self::new(class, error.to_string())
    }
}

/// An error of the given class, with a formatted cause.
macro_rules! error {
    ($class:ident, $($cause:tt)+) => {
        $crate::error::Error::lazily($crate::error::Class::$class, move || format!($($cause)+))
    };
}

/// Returns an [`error!`].
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error::error!($($error)+))
    };
}

pub(crate) use {bail, error};
