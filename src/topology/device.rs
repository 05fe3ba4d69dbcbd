//! The devices of a machine.

use super::spec::{GpuSpec, NicSpec, NvmeSpec, SocketSpec, SwitchSpec};
use crate::input::settings::Quantities;
use crate::input::{Located, Origin};
use crate::units::{Pcie, Rate};

/// A device's place in its machine's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceId(pub usize);

#[derive(Clone, Debug)]
pub enum Kind {
    Socket(SocketSpec),
    Switch(SwitchSpec),
    Gpu(GpuSpec),
    Nvme(NvmeSpec),
    Nic(NicSpec),
}

/// Evaluates `$body` with `$spec` bound to the device's table, or for a socket evaluates `$socket`.
macro_rules! with_spec {
    ($kind:expr, $spec:ident => $body:expr) => {
        with_spec!($kind, $spec => $body, $spec => $body)
    };
    ($kind:expr, $spec:ident => $body:expr, $socket:pat => $of_socket:expr) => {
        match $kind {
            Kind::Socket($socket) => $of_socket,
            Kind::Switch($spec) => $body,
            Kind::Gpu($spec) => $body,
            Kind::Nvme($spec) => $body,
            Kind::Nic($spec) => $body,
        }
    };
}

impl Kind {
    /// The name of its table in the file format.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Socket(_) => "socket",
            Self::Switch(_) => "switch",
            Self::Gpu(_) => "gpu",
            Self::Nvme(_) => "nvme",
            Self::Nic(_) => "nic",
        }
    }

    /// The link to its parent.
    pub fn link(&self) -> Option<Pcie> {
        with_spec!(self, spec => Some(spec.link), _ => None)
    }

    /// Its `bridge` and `numa` numbers.
    pub(super) fn locality(&self) -> (Option<u32>, Option<u32>) {
        with_spec!(self, spec => (spec.bridge, spec.numa), _ => (None, None))
    }

    /// The parents that its table names. A socket has none.
    pub(super) fn on(&self) -> Option<&[Located<String>]> {
        with_spec!(self, spec => Some(&spec.on), _ => None)
    }

    pub fn spec(&self) -> &dyn Quantities {
        with_spec!(self, spec => spec)
    }

    pub(super) fn spec_mut(&mut self) -> &mut dyn Quantities {
        with_spec!(self, spec => spec)
    }

    /// The catalogue's part that it is, its price, and where it was written.
    pub fn label(&self) -> (Option<&str>, f64, &Origin) {
        with_spec!(self, spec => (spec.part.as_ref().map(|part| part.as_str()), spec.price, &spec.origin))
    }
}

#[derive(Clone, Debug)]
pub struct Device {
    pub name: String,
    /// The name of the table that made it.
    pub group: String,
    pub kind: Kind,
}

impl Device {
    /// The rate of its coherent link to the CPU, if it has one in place of PCIe.
    pub fn coherent(&self) -> Option<Rate> {
        match &self.kind {
            Kind::Gpu(gpu) => gpu.coherent,
            _ => None,
        }
    }
}
