//! Files that people have at hand and gdssim does not read, each with the way forward.

/// Marks that a file has all of, what it is, and what to do.
const KNOWN: [(&[&str], &str, &str); 12] = [
    (
        &["\"traceEvents\""],
        "a PyTorch or Chrome profile, which shows no file I/O",
        "record the program with strace -f -ttt -T -y, or with DFTracer",
    ),
    (
        &["SQLite format 3"],
        "an SQLite database, such as Nsight Systems exports",
        "export its I/O as a CSV with the header time_us,op,offset,size",
    ),
    (&["\"num_hidden_layers\""], "a Hugging Face config.json", "name it in a scenario: job.NAME.kv_cache.config"),
    (&["\"nvbandwidth\""], "nvbandwidth's JSON", "run nvbandwidth without --json"),
    (&["\"blockdevices\""], "lsblk's JSON", "run lsblk without options"),
    (&["\"DevicePath\""], "the JSON of nvme list", "run nvme list without options"),
    (&["3;fio-"], "fio's terse output", "run fio with --output-format=json"),
    (
        &["NVIDIA-SMI", "Driver Version"],
        "nvidia-smi's summary",
        "give the output of nvidia-smi topo -m, and of gdscheck -p",
    ),
    (
        &["Architecture:", "Socket(s):"],
        "the output of lscpu",
        "give that of lstopo --whole-io --of xml, which has the sockets and the devices",
    ),
    (
        &["Device", "%util"],
        "the output of iostat, which has no single requests",
        "record them with blktrace, and give the output of blkparse",
    ),
    (
        &["algbw", "busbw"],
        "the output of nccl-tests, whose collectives are not modelled",
        "measure the links with perftest or nvbandwidth",
    ),
    (&["records in", "records out"], "the output of dd", "measure with gdsio, or with fio and direct=1"),
];

/// What `text` is and what to do instead, if its kind is known.
pub fn recognise(text: &str) -> Option<(&'static str, &'static str)> {
    KNOWN.iter().find(|(marks, ..)| marks.iter().all(|mark| text.contains(mark))).map(|(_, what, help)| (*what, *help))
}
