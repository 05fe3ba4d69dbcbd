//! The faults that a real machine may have: their words, and how common each is assumed to be.

use super::forms::{Form, Involved};

/// A fault that the measured runs could have met.
pub struct Fault {
    pub id: &'static str,
    pub title: &'static str,
    pub confirm: &'static str,
    pub prior: f64,
    pub forms: Vec<Form>,
}

enum Runs {
    Any,
    OfStorage,
    WithoutStorage,
}

struct Known {
    /// A short name that scripts can match.
    id: &'static str,
    /// The share of machines that are assumed to have it.
    prior: f64,
    title: &'static str,
    /// The command that confirms it on the real machine, and what to look for.
    confirm: &'static str,
    shows_in: Runs,
    forms: fn(&Involved) -> Vec<Form>,
}

const KNOWN: &[Known] = &[
    Known {
        id: "compat",
        prior: 0.08,
        title: "cuFile falls back to compatibility mode",
        confirm: "gdscheck -p (is the storage Supported?); grep -i compat cufile.log",
        shows_in: Runs::OfStorage,
        forms: |it| it.without_driver(),
    },
    Known {
        id: "acs",
        prior: 0.08,
        title: "ACS redirect is on",
        confirm: "sudo lspci -vvv | grep ACSCtl (ReqRedir+ means on)",
        shows_in: Runs::Any,
        forms: |it| it.acs_on(),
    },
    Known {
        id: "iommu",
        prior: 0.03,
        title: "the IOMMU is on",
        confirm: "gdscheck -p | grep IOMMU; cat /proc/cmdline",
        shows_in: Runs::Any,
        forms: |it| it.iommu_on(),
    },
    Known {
        id: "slow-link",
        prior: 0.06,
        title: "a PCIe link is trained too slow",
        confirm: "sudo lspci -vv | grep -E 'LnkCap:|LnkSta:' (under load: idle GPUs slow theirs)",
        shows_in: Runs::Any,
        forms: |it| it.slow_links(),
    },
    Known {
        id: "wrong-socket",
        prior: 0.03,
        title: "the storage is on the other socket",
        confirm: "nvidia-smi topo -m; nvidia-smi topo -nvme (SYS means across sockets)",
        shows_in: Runs::OfStorage,
        forms: |it| it.wrong_socket(),
    },
    Known {
        id: "wrong-socket",
        prior: 0.03,
        title: "the NIC is on the other socket",
        confirm: "nvidia-smi topo -m; nvidia-smi topo -nvme (SYS means across sockets)",
        shows_in: Runs::WithoutStorage,
        forms: |it| it.wrong_socket(),
    },
    Known {
        id: "p2p-ceiling",
        prior: 0.03,
        title: "the root complex limits peer-to-peer traffic",
        confirm: "nvidia-smi topo -m (PHB, NODE or SYS); rerun on a GPU that is PIX or PXB",
        shows_in: Runs::Any,
        forms: |it| it.low_ceilings(),
    },
    Known {
        id: "one-core",
        prior: 0.03,
        title: "the threads share too few cores",
        confirm: "taskset -cp PID; nproc (check the job's CPU allocation)",
        shows_in: Runs::Any,
        forms: |it| it.few_cores(),
    },
    Known {
        id: "slow-drives",
        prior: 0.1,
        title: "drives are slower than described",
        confirm: "fio --direct=1 --rw=read --bs=1M --ioengine=libaio --iodepth=32 on each drive",
        shows_in: Runs::Any,
        forms: |it| it.slow_local_drives(),
    },
    Known {
        id: "bar1",
        prior: 0.03,
        title: "the GPU's BAR1 window is small",
        confirm: "nvidia-smi -q -d MEMORY (see BAR1); enable resizable BAR in the firmware",
        shows_in: Runs::OfStorage,
        forms: |it| it.small_bar1(),
    },
    Known {
        id: "server",
        prior: 0.06,
        title: "the server is slower than described",
        confirm: "iostat -x 1 and top on the server; run the same job from a second client",
        shows_in: Runs::Any,
        forms: |it| it.slow_server(),
    },
    Known {
        id: "network",
        prior: 0.04,
        title: "the network is slower than described",
        confirm: "ibstat or ethtool (the rate); ib_write_bw or iperf3 to the server",
        shows_in: Runs::Any,
        forms: |it| it.slow_network(),
    },
    Known {
        id: "library",
        prior: 0.02,
        title: "the application or its library is slow",
        confirm: "top -H during the run (is a thread at 100%?); repeat it with gdsio or perftest",
        shows_in: Runs::Any,
        forms: |it| it.slow_software(),
    },
];

pub fn possible_faults(involved: &Involved) -> Vec<Fault> {
    let could_show = |known: &&Known| match known.shows_in {
        Runs::Any => true,
        Runs::OfStorage => involved.storage.is_some(),
        Runs::WithoutStorage => involved.storage.is_none(),
    };
    let fault = |&Known { id, prior, title, confirm, forms, .. }: &Known| Fault {
        id,
        title,
        confirm,
        prior,
        forms: forms(involved),
    };
    KNOWN.iter().filter(could_show).map(fault).filter(|fault| !fault.forms.is_empty()).collect()
}
