//! Hands a collective to the transport: to be done now, to be started, or to be kept for `MPI_Start`.

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::Arc;

use weft_transport::raw::{self, Buffer, Collective, Plan};
use weft_transport::{Across, Reduce};

use crate::communicator::Communicator;
use crate::data::Data;
use crate::error::{Class, Error, Result, bail};
use crate::handle::{CommHandle, DatatypeHandle, RequestHandle};
use crate::op::{Bound, Operation};
use crate::persistent::Persistent;
use crate::request::Request;
use crate::{abi, check};

/// Which of a collective's three functions was called.
#[derive(Clone, Copy)]
pub enum Form {
    Blocking,
    Immediate(&'static Cell<RequestHandle>),
    Persistent(&'static Cell<RequestHandle>),
}

/// A collective whose arguments are being gathered.
pub struct Call {
    pub comm: Communicator,
    form: Form,
    reduce: Option<Bound>,
    /// The owners of its buffers' layouts, whose handles the program may free meanwhile.
    keepsakes: Vec<Arc<dyn Any + Send + Sync>>,
}

/// What a member has to give in a collective with a root.
#[derive(Clone, Copy)]
pub struct Role {
    pub root: Across,
    /// It has the root's buffer.
    pub is_root: bool,
    /// It has the buffer that every member has. An intercommunicator's root and its side do not.
    pub takes_part: bool,
}

impl Call {
    #[inline(always)]
    pub fn new(comm: Communicator, form: Form) -> Self {
        Self { comm, form, reduce: None, keepsakes: Vec::new() }
    }

    /// Takes on some of the program's memory.
    #[inline(always)]
    pub fn borrow<const WRITABLE: bool>(&mut self, data: Data<WRITABLE>) -> Buffer {
        // A root only reads some buffers that the others write.
        check::access(data.buffer(), false);
        if data.buffer().span().is_none() {
            self.keepsakes.push(Arc::new(data.hold()));
        }
        data.buffer()
    }

    #[inline(always)]
    pub fn reduce_with(&mut self, op: Operation, datatype: DatatypeHandle) -> Result<()> {
        self.reduce = Some(op.bind(datatype)?);
        check::reduction(op, datatype);
        Ok(())
    }

    #[inline(always)]
    pub fn role(&self, root: c_int) -> Result<Role> {
        let (comm, inter) = (self.comm, self.comm.is_inter());
        Ok(match root {
            abi::ROOT if inter => Role { root: Across::Root, is_root: true, takes_part: false },
            abi::PROC_NULL if inter => Role { root: Across::Bystander, is_root: false, takes_part: false },
            _ => {
                let root = comm.root(root)?;
                Role {
                    root: Across::From(root),
                    is_root: !inter && root == comm.group.rank(),
                    takes_part: true,
                }
            }
        })
    }

    /// For a call that has been given `MPI_IN_PLACE`.
    #[inline(always)]
    pub fn allow_in_place(&self) -> Result<()> {
        if self.comm.is_inter() {
            bail!(Buffer, "a buffer is MPI_IN_PLACE, which an intercommunicator does not allow");
        }
        Ok(())
    }

    /// Checks that the block which this member gives itself is as long at both ends.
    pub fn require_equal_blocks(&self, sent: usize, received: usize) -> Result<()> {
        if sent == received || self.comm.is_inter() {
            return Ok(());
        }
        let class = if sent > received { Class::Truncate } else { Class::Count };
        Err(Error::new(class, format!("a block is {sent} bytes as sent but {received} bytes as received")))
    }

    /// Carries out a collective on buffers that came from [`Self::borrow`].
    #[inline(never)]
    pub fn run(self, collective: Collective) -> Result<()> {
        self.run_inline(collective)
    }

    /// [`Self::run`] for the calls in which every nanosecond shows.
    #[inline(always)]
    pub fn run_inline(self, collective: Collective) -> Result<()> {
        check::collective(self.comm, collective);
        match self.form {
            // SAFETY: the program has vouched for the buffers.
            Form::Blocking => Ok(unsafe { raw::perform(self.comm.group, &collective, self.reduction()) }?),
            _ => self.plan(collective),
        }
    }

    #[inline(always)]
    fn reduction(&self) -> Option<&dyn Reduce> {
        self.reduce.as_ref().map(Bound::get)
    }

    #[inline(never)]
    fn plan(self, collective: Collective) -> Result<()> {
        // SAFETY: the program has vouched for the buffers, and the plan keeps what else it needs.
        let mut plan = unsafe { Plan::new(self.comm.group, &collective, self.reduction()) }?;
        self.keepsakes.into_iter().for_each(|keepsake| plan.keep(keepsake));
        if let Some(Bound::User(reduction)) = self.reduce {
            plan.keep(reduction);
        }
        let comm = self.comm.handle;
        match self.form {
            Form::Blocking => unreachable!("it needs no plan"),
            Form::Immediate(request) => {
                request.set(check::started_collective(self.comm, started(plan.start(), comm)).handle())
            }
            Form::Persistent(request) => {
                let plan = Arc::new(plan);
                // SAFETY: a persistent request has one round at a time.
                request.set(Persistent::create(comm, move || Ok(started(unsafe { plan.restart() }, comm)))?);
            }
        }
        Ok(())
    }
}

fn started(request: Option<raw::Request>, comm: CommHandle) -> Request {
    request.inspect(|request| request.set_label(comm.0)).map_or(Request::Sent, Request::Active)
}
