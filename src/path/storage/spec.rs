//! The `[storage.NAME]` table.

use crate::input::settings::{settings, words};
use crate::input::{Fraction, Located, Names};
use crate::units::{Bytes, PerSecond, Time};

words! {
    pub enum Layout {
        /// Each GPU uses the closest drives; ties are shared out evenly.
        Nearest = "nearest",
        /// RAID 0, or a parallel file system's stripes.
        Striped = "striped",
        /// Each request goes to one drive, picked at random.
        Random = "random",
    }
}

words! {
    pub enum FileSystem {
        Ext4 = "ext4",
        Xfs = "xfs",
        Zfs = "zfs",
        Btrfs = "btrfs",
        Overlayfs = "overlayfs",
        /// Files in memory, with no drive. On a server, a RAM disk.
        Tmpfs = "tmpfs",
    }
}

words! {
    pub enum Eviction {
        /// The least recently used goes first.
        Lru = "lru",
        /// The oldest goes first.
        Fifo = "fifo",
        /// What came first stays, and the rest is not kept.
        None = "none",
    }
}

words! {
    pub enum Writes {
        /// A write ends in the tier, and drains to the storage behind it afterwards.
        Back = "back",
        /// A write ends once the storage behind has it too.
        Through = "through",
    }
}

settings! {
    /// Where a job's files are: on local `drives`, or on `servers` behind a `protocol`.
    pub struct StorageSpec {
        /// The drives: a group, a member or a list. Unset, all of the machine's or of each server's.
        drives: Names;
        /// Groups of nodes or appliances, or single ones.
        servers: Names;
        /// It is host memory: each node's own, pinned, or with `servers` theirs, over RDMA.
        memory: bool;
        /// Makes it a tier in front of another storage, which serves what it does not hold.
        backed_by: Option<Located<String>>;
        /// What it may hold: on each node if it is local, and else in all. Unset, all that its devices hold.
        capacity: Option<Located<Bytes>>;
        /// What a full tier drops.
        eviction: Eviction = "lru";
        /// A tier keeps what a read has fetched from behind it.
        read_through: bool = "true";
        /// When a write to a tier ends.
        writes: Writes = "back";
        /// A built-in protocol, a `[protocol.NAME]` table or a file.
        protocol: Option<Located<String>>;
        /// How requests find a drive. Unset: `nearest` for local drives, `striped` where the protocol stripes, else `random`.
        layout: Option<Layout>;
        /// The stripe unit. Unset: the protocol's, or md's 512 KiB.
        stripe: Option<Located<Bytes>>;
        /// How many drives or units one file is striped over. Unset: the protocol's, or all.
        stripe_count: Option<Located<u32>>;
        /// The file system on the drives. GDS needs ext4 or XFS.
        filesystem: FileSystem = "ext4";
        /// The share of reads that the servers answer from their memory.
        server_cache_hit: Fraction;
        /// Data plus parity, such as `"8+2"`, or copies, such as `"3x"`. It costs capacity and write traffic.
        protection: Option<Located<String>>;
        /// The opens a second that its metadata servers answer together. Unset, each data server or unit answers its own.
        opens: Option<PerSecond>;
        /// The fabric to use, where client and server share several.
        fabric: Option<Located<String>>;
        /// A firewall blocks the protocol's RDMA port.
        port_blocked: bool;
        /// What if the protocol had a GDS path? The result is marked as hypothetical.
        assume_gds: bool;
        /// How long a client waits for a failed device before it tries elsewhere.
        timeout: Time = "50 ms", Assumed("real mounts wait seconds, which a short run could not show");
        /// Whether data on a failed device can be had from the others. Unset: as far as its `protection` reaches.
        failover: Option<bool>;
    }
}
