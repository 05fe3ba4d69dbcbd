//! What the runner's events are about, packed into the engine's 64-bit tags.

#[derive(Clone, Copy)]
pub enum Tag {
    InFlightIo(u32),
    /// An I/O that a failure caught has waited out its timeout.
    Retry(u32),
    Start(u32),
    Generator {
        job: u32,
        tag: u32,
    },
    /// It goes on behind this job's back.
    Behind(u32),
    Load(u32),
    /// Nobody waits for it.
    Detached,
}

impl Tag {
    #[inline]
    pub fn pack(self) -> u64 {
        let (kind, high, low) = match self {
            Self::InFlightIo(slot) => (0, 0, slot),
            Self::Retry(slot) => (1, 0, slot),
            Self::Start(job) => (2, job, 0),
            Self::Generator { job, tag } => (3, job, tag),
            Self::Behind(job) => (4, job, 0),
            Self::Load(index) => (5, 0, index),
            Self::Detached => (6, 0, 0),
        };
        kind << 56 | u64::from(high) << 32 | u64::from(low)
    }

    #[inline]
    pub fn unpack(packed: u64) -> Self {
        let (high, low) = ((packed >> 32) as u32 & 0xff_ffff, packed as u32);
        match packed >> 56 {
            0 => Self::InFlightIo(low),
            1 => Self::Retry(low),
            2 => Self::Start(high),
            3 => Self::Generator { job: high, tag: low },
            4 => Self::Behind(high),
            5 => Self::Load(low),
            _ => Self::Detached,
        }
    }
}
