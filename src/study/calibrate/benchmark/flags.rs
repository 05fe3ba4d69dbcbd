//! gdsio's flags.

use crate::formats::gdsio_job::{Job, OPERATIONS, Sizes, USUAL_FILE, XFER_TYPES};
use crate::import::load::GDSIO_PATHS;
use crate::input::{Error, Result, suggest};
use crate::path::Path;
use crate::units::{Bytes, Time, parse_number};
use crate::workload::spec::Pattern;

/// The flags that take a value.
const WITH_VALUE: &str = "fDdnwsoiIxTkamMOPrtuS";
/// The flags that stand alone. `-B` may have a number, which gdsio ignores in favour of `-w`.
const ALONE: &str = "bpUVRFJBv";

/// What `-x` selects: an index into [`XFER_TYPES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Xfer(pub usize);

impl Xfer {
    const BATCH: Self = Self(6);

    /// By its number or its printed name.
    pub fn named(word: &str) -> Result<Self> {
        let plain = word.trim().to_ascii_uppercase().replace("GPUD_ASYNC", "ASYNC");
        let mut all = (0..XFER_TYPES.len()).map(Self);
        all.clone().find(|xfer| xfer.name() == plain || xfer.0.to_string() == plain).ok_or_else(|| {
            let names: Vec<_> = all.by_ref().map(|xfer| format!("{} ({})", xfer.0, xfer.name())).collect();
            Error::new(format!("`{word}` is not one of gdsio's transfer types"))
                .help(format!("use {}", names.join(", ")))
        })
    }

    /// As gdsio prints it.
    pub fn name(self) -> &'static str {
        XFER_TYPES[self.0]
    }

    pub fn path(self) -> Path {
        GDSIO_PATHS[self.0]
    }
}

/// What `-I` selects, by its number or its word.
pub fn pattern_named(word: &str) -> Result<Pattern> {
    let plain = word.trim().to_ascii_lowercase();
    let index = (0..OPERATIONS.len()).find(|&index| OPERATIONS[index] == plain || index.to_string() == plain);
    let unknown = || {
        Error::new(format!("`{word}` is not one of gdsio's I/O types"))
            .help("use 0 (read), 1 (write), 2 (randread) or 3 (randwrite)")
    };
    Ok([Pattern::Read, Pattern::Write, Pattern::RandomRead, Pattern::RandomWrite][index.ok_or_else(unknown)?])
}

/// The argument of `-f` or `-D`.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: String,
    /// One file for all the threads, and not one for each.
    pub shared: bool,
}

/// One run of gdsio. The lists have one entry for each job, one for all of them, or none.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub targets: Vec<Target>,
    pub gpus: Vec<u32>,
    pub numa: Vec<Option<u32>>,
    pub threads: Vec<u32>,
    pub file_sizes: Vec<Bytes>,
    pub offsets: Vec<Bytes>,
    pub xfer: Xfer,
    pub pattern: Pattern,
    pub sizes: Sizes,
    pub runtime: Option<Time>,
    pub seed: Option<u32>,
    pub alignment: Option<Bytes>,
    pub read_percent: Option<u32>,
    pub unregistered: bool,
    pub peer_access: bool,
    pub unaligned: bool,
    pub verify: bool,
    /// The buffer is in host memory (`-m` 2 to 4).
    pub host_buffer: bool,
    /// The file is opened without O_DIRECT (`-O 1`).
    pub buffered: bool,
    pub per_job: bool,
    pub force_compat: bool,
    /// It only prints its version (`-v`).
    pub version: bool,
    /// The undocumented flags that were given, whose effects are not known.
    pub ignored: Vec<char>,
}

impl Default for Invocation {
    fn default() -> Self {
        Self {
            targets: vec![],
            gpus: vec![],
            numa: vec![],
            threads: vec![],
            file_sizes: vec![],
            offsets: vec![],
            xfer: Xfer::default(),
            pattern: Pattern::Read,
            sizes: Sizes::default(),
            runtime: None,
            seed: None,
            alignment: None,
            read_percent: None,
            unregistered: false,
            peer_access: false,
            unaligned: false,
            verify: false,
            host_buffer: false,
            buffered: false,
            per_job: false,
            force_compat: false,
            version: false,
            ignored: vec![],
        }
    }
}

impl Invocation {
    /// Reads a command line, as getopt does: `-w 8`, `-w8` and `-bU` are all good.
    pub fn from_command(words: &[String]) -> Result<Self> {
        let mut invocation = Self::default();
        let mut words = words.iter().peekable();
        while let Some(word) = words.next() {
            let letters = word.strip_prefix('-').filter(|letters| !letters.is_empty());
            let letters = letters.ok_or_else(|| {
                Error::new(format!("`{word}` is not one of gdsio's flags")).help("give flags or one job file, not both")
            })?;
            for (at, flag) in letters.char_indices() {
                if ALONE.contains(flag) {
                    invocation.switch_on(flag);
                    words.next_if(|next| flag == 'B' && next.parse::<u32>().is_ok());
                    continue;
                }
                if !WITH_VALUE.contains(flag) {
                    let known = WITH_VALUE.chars().chain(ALONE.chars()).map(|flag| format!("-{flag}"));
                    return Err(Error::new(format!("`{word}` is not one of gdsio's flags")).help(suggest(word, known)));
                }
                let attached = Some(&letters[at + 1..]).filter(|rest| !rest.is_empty());
                let value = attached.or_else(|| words.next().map(String::as_str));
                invocation.set(flag, value.ok_or_else(|| Error::new(format!("-{flag} needs a value")))?)?;
                break;
            }
        }
        Ok(invocation)
    }

    /// Picks the flags out of a point's free text, such as `job file; runtime=30 -p` or `-D -d 0 -T 60`.
    pub fn from_remarks(text: &str) -> Result<Self> {
        let mut invocation = Self::default();
        let mut words = text.split([' ', '\t', ';']).filter(|word| !word.is_empty()).peekable();
        while let Some(word) = words.next() {
            let lower = word.to_ascii_lowercase();
            invocation.force_compat |= lower.ends_with("force_compat_mode=true");
            invocation.peer_access |= lower == "enable_nvlinks=1";
            let mut letters = word.strip_prefix('-').unwrap_or_default().chars();
            let Some(flag) = letters.next() else { continue };
            let attached = Some(letters.as_str()).filter(|rest| !rest.is_empty());
            if ALONE.contains(flag) {
                word.chars()
                    .skip(1)
                    .take_while(|&flag| ALONE.contains(flag))
                    .for_each(|flag| invocation.switch_on(flag));
            } else if "fD".contains(flag) {
                invocation.set(flag, words.next_if(|next| !next.starts_with('-')).unwrap_or_default())?;
            } else if WITH_VALUE.contains(flag)
                && let Some(value) = attached.or_else(|| words.next_if(|next| !next.starts_with('-')))
                // The row's own columns give these, and a shell's variable tells nothing.
                && !"xIiwsT".contains(flag)
                && !value.contains('$')
            {
                invocation.set(flag, value)?;
            }
        }
        Ok(invocation)
    }

    /// Reads the jobs of a job file, which all have the first one's global options.
    pub fn from_jobs(jobs: &[Job]) -> Result<Self> {
        let first = jobs.first().ok_or_else(|| Error::new("the job file has no job").help("add a [job1] section"))?;
        let target = |job: &Job| Target { name: job.target.clone().unwrap_or_default(), shared: job.shared_file };
        Ok(Self {
            targets: jobs.iter().map(target).collect(),
            gpus: jobs.iter().map(|job| job.gpu).collect(),
            numa: jobs.iter().map(|job| job.numa).collect(),
            threads: jobs.iter().map(|job| job.threads).collect(),
            file_sizes: jobs.iter().map(|job| job.file_size.unwrap_or(USUAL_FILE)).collect(),
            offsets: jobs.iter().map(|job| job.offset).collect(),
            xfer: Xfer::named(&first.xfer_type.to_string())?,
            pattern: pattern_named(first.op)?,
            sizes: first.sizes,
            runtime: first.runtime,
            alignment: first.alignment,
            read_percent: first.read_percent,
            unregistered: first.skip_register,
            peer_access: first.nvlinks,
            unaligned: first.unaligned,
            host_buffer: first.host_buffer,
            verify: first.verify,
            buffered: first.buffered,
            ..Self::default()
        })
    }

    /// One of its jobs, as a job file would give it.
    pub fn job(&self, index: usize) -> Job {
        let target = entry(&self.targets, index);
        Job {
            name: format!("job{index}"),
            xfer_type: self.xfer.0 as u32,
            op: self.pattern.word(),
            gpu: entry(&self.gpus, index).copied().unwrap_or(0),
            numa: entry(&self.numa, index).copied().flatten(),
            threads: entry(&self.threads, index).copied().unwrap_or(1),
            sizes: self.sizes,
            file_size: entry(&self.file_sizes, index).copied(),
            offset: entry(&self.offsets, index).copied().unwrap_or_default(),
            runtime: self.runtime,
            target: target.map(|target| target.name.clone()),
            shared_file: target.is_some_and(|target| target.shared),
            skip_register: self.unregistered,
            nvlinks: self.peer_access,
            unaligned: self.unaligned,
            alignment: self.alignment,
            buffered: self.buffered,
            host_buffer: self.host_buffer,
            verify: self.verify,
            read_percent: self.read_percent,
        }
    }

    fn switch_on(&mut self, flag: char) {
        match flag {
            'b' => self.unregistered = true,
            'p' => self.peer_access = true,
            'U' => self.unaligned = true,
            'V' => self.verify = true,
            'J' => self.per_job = true,
            'v' => self.version = true,
            // How the buffer is filled makes no difference to the transfers.
            _ => {}
        }
    }

    /// Takes the value of a flag.
    pub fn set(&mut self, flag: char, value: &str) -> Result<()> {
        let whole = |least: u32, most: u32| {
            let number = value.trim().parse().ok().filter(|number| (least..=most).contains(number));
            number.ok_or_else(|| {
                Error::new(format!("-{flag} takes a whole number from {least} to {most}, not `{value}`"))
            })
        };
        match flag {
            'f' | 'D' | 'P' => self.targets.push(Target { name: value.to_owned(), shared: flag == 'f' }),
            'd' => self.gpus.push(whole(0, 65_535)?),
            'n' => self.numa.push(Some(whole(0, 65_535)?)),
            'w' => self.threads.push(whole(1, 65_535)?),
            // The last one holds for all jobs.
            's' => self.file_sizes = vec![size_of(flag, value, 1)?],
            'o' => self.offsets.push(size_of(flag, value, 0)?),
            'a' => self.alignment = Some(size_of(flag, value, 1)?),
            'i' => self.sizes = Sizes::read(value)?,
            'I' => self.pattern = pattern_named(value)?,
            'x' => self.xfer = Xfer::named(value)?,
            'T' => self.runtime = Some(Time::secs(whole(0, 86_400 * 30)?.into())).filter(|time| *time > Time::ZERO),
            'k' => self.seed = Some(whole(0, u32::MAX)?),
            'm' => self.host_buffer = whole(0, 4)? >= 2,
            'M' => self.read_percent = Some(whole(0, 100)?),
            'O' => self.buffered = whole(0, 1)? == 1,
            _ => self.ignored.push(flag),
        }
        Ok(())
    }

    pub fn is_random(&self) -> bool {
        matches!(self.pattern, Pattern::RandomRead | Pattern::RandomWrite)
    }

    /// The size of a job's file, and what of that lies past its offset.
    pub fn file_of(&self, job: usize) -> (Bytes, Bytes) {
        let whole = entry(&self.file_sizes, job).copied().unwrap_or(USUAL_FILE);
        (whole, whole - entry(&self.offsets, job).copied().unwrap_or_default())
    }

    /// Refuses what gdsio would refuse.
    pub fn check(&self) -> Result<()> {
        let edges = [self.sizes.least, self.sizes.most()].into_iter().chain(self.offsets.iter().copied());
        let is_ragged = self.unaligned || edges.into_iter().any(|edge| !edge.is_multiple_of(Bytes::kib(4)));
        let sharers = |job| {
            entry(&self.targets, job)
                .filter(|it| it.shared)
                .and(entry(&self.threads, job))
                .map_or(1, |threads| u64::from(*threads))
        };
        let jobs = 0..self.jobs()?;
        let rules = [
            (
                self.read_percent.is_some() && self.xfer != Xfer::BATCH,
                "gdsio mixes reads and writes (-M) only in batches",
                "add -x 6",
            ),
            (
                self.seed.is_some() && !self.is_random(),
                "gdsio takes a seed (-k) only for random I/O",
                "use -I 2 or -I 3",
            ),
            (
                is_ragged && self.xfer.path() == Path::Host,
                "with -x 1, gdsio takes no unaligned offsets or sizes",
                "leave out -U, and use multiples of 4K",
            ),
            (
                jobs.clone().any(|job| self.file_of(job).1 == Bytes::ZERO),
                "the offset lies beyond the file",
                "lower -o, or raise -s",
            ),
            (
                jobs.into_iter().any(|job| self.file_of(job).0 < self.sizes.most() * sharers(job)),
                "a request for each thread does not fit in the file",
                "raise -s, or lower -i or -w",
            ),
        ];
        rules.into_iter().find(|rule| rule.0).map_or(Ok(()), |(_, fault, fix)| Err(Error::new(fault).help(fix)))
    }

    /// How many jobs the lists describe.
    pub fn jobs(&self) -> Result<usize> {
        let lists = [
            ("-f or -D", self.targets.len()),
            ("-d", self.gpus.len()),
            ("-n", self.numa.len()),
            ("-w", self.threads.len()),
        ];
        let jobs = lists.iter().map(|list| list.1).max().unwrap_or(0).max(1);
        match lists.iter().find(|(_, given)| *given > 1 && *given < jobs) {
            Some((flag, given)) => Err(Error::new(format!("there are {jobs} jobs, but {flag} is given {given} times"))
                .help("repeat the whole group for each job: -D DIR -d GPU -w THREADS")),
            None => Ok(jobs),
        }
    }
}

/// The entry of a per-job list that applies to `job`.
pub fn entry<T>(list: &[T], job: usize) -> Option<&T> {
    list.get(job).or(list.last())
}

/// A size as gdsio reads it: a bare number is bytes, and K, M and G are binary.
fn size_of(flag: char, text: &str, least: u64) -> Result<Bytes> {
    let with_unit = if parse_number(text).is_ok() { format!("{text} B") } else { text.to_owned() };
    let size: Bytes = with_unit.parse().map_err(|cause| Error::new(format!("-{flag}: {cause}")))?;
    if size.0 < least {
        return Err(Error::new(format!("-{flag} cannot be zero")).help("give a size such as 4K or 1M"));
    }
    Ok(size)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(text: &str) -> Result<Invocation> {
        Invocation::from_command(&text.split(' ').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn flags_are_read_as_getopt_reads_them() {
        let read = command("-D /a -d0 -w 8 -f /b -d 3 -w2 -i 4k -s 1.5G -bU -x 6 -B 16 -I 2").unwrap();
        assert_eq!((read.jobs().unwrap(), &read.gpus[..], &read.threads[..]), (2, &[0, 3][..], &[8, 2][..]));
        assert_eq!((read.sizes.least, read.file_sizes[0]), (Bytes::kib(4), Bytes::mib(1536)));
        assert!(read.unregistered && read.unaligned && read.targets[1].shared);
        assert_eq!((read.xfer.name(), read.pattern), ("GPU_BATCH", Pattern::RandomRead));
        assert_eq!(command("-i 1024").unwrap().sizes.least, Bytes(1024));
    }

    #[test]
    fn bad_flags_are_refused_with_their_cause() {
        for (flags, cause) in [
            ("-w 0", "from 1"),
            ("-x 9", "transfer types"),
            ("-i 0", "request size"),
            ("-i 8K:4K:1K", "request size"),
            ("-z", "not one of"),
            ("-é", "not one of"),
            ("-d", "needs a value"),
        ] {
            assert!(command(flags).unwrap_err().message().contains(cause), "{flags}");
        }
        assert!(command("-D a -D b -D c -d 0 -d 1").unwrap().jobs().is_err());
    }

    #[test]
    fn flags_are_picked_out_of_free_text() {
        let read =
            Invocation::from_remarks("-D -d 10 -T 120 -k 0308 job file; -p CUFILE_FORCE_COMPAT_MODE=true").unwrap();
        assert_eq!((read.gpus, read.seed), (vec![10], Some(308)));
        assert!(read.peer_access && read.force_compat && !read.unregistered);
    }
}
