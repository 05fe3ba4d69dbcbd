//! Output as it is pasted: from a log, cut short, or several runs in a row.

use super::{file, machine, rows, text_of, warnings};
use crate::support::Sandbox;

const RESULTS: [&str; 9] = [
    "elbencho.txt",
    "fio.json",
    "fio.txt",
    "ior.txt",
    "nixlbench.txt",
    "nvbandwidth.txt",
    "p2p.txt",
    "perftest.txt",
    "summary.json",
];
const COLUMNS: [&str; 9] = ["tool", "op", "xfer", "gpus", "clients", "threads", "io_kib", "flags", "gib_s"];

#[test]
fn what_a_log_puts_before_each_line_changes_nothing() {
    let sandbox = Sandbox::new();
    for entry in std::fs::read_dir(file("")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        // A trace's or a table's first column can be its own time.
        if name.starts_with("trace.") || ["points.csv", "requests.jsonl"].contains(&name.as_str()) {
            continue;
        }
        let plain = sandbox.write("input", text_of(&name)).stdout(&["import", "input"]);
        for prefix in [
            "[2026-03-01T09:15:00.120Z] ",
            "2026-03-01 09:15:00,120 ",
            "Mar  1 09:15:00 node bench[12]: ",
            "[pod/bench/main] 2026-03-01T09:15:00+01:00 ",
            "[1,0]<stdout>:",
            "node07: ",
            "> ",
            "2026-03-01 09:15:00,120 - INFO - ",
            "2026-03-01T09:15:00.1Z stdout F ",
            "1772356500.120 ",
            "[   12.345678] ",
            "bench-1  | ",
            "09:15:00 node07: ",
        ] {
            let logged = String::from_iter(text_of(&name).lines().map(|line| format!("{prefix}{line}\n")));
            assert_eq!(sandbox.write("input", logged).stdout(&["import", "input"]), plain, "{name} after {prefix}");
        }
    }
}

#[test]
fn a_prefix_of_any_form_comes_off_a_benchmarks_lines() {
    for name in RESULTS {
        let prefixed = |(number, line)| format!("I0301 {number:>3} run.py:88] step/{number} {line}\n");
        let logged = format!("$ ./run.py\n{}", String::from_iter(text_of(name).lines().enumerate().map(prefixed)));
        assert_eq!(rows(&logged, &COLUMNS), rows(&text_of(name), &COLUMNS), "{name}");
    }
}

#[test]
fn what_a_tools_own_lines_start_with_is_no_prefix() {
    let table = format!("#bytes #iterations BW peak[MiB/sec] BW average[MiB/sec]\n{}", "4096 10 0 1024\n".repeat(5));
    assert_eq!(rows(&table, &["io_kib", "gib_s"]), ["4,1"; 5]);
    let job = "j1: (g=0): rw=randread, bs=(R) 64KiB-64KiB, (W) 64KiB-64KiB, ioengine=psync, iodepth=1\n\
        j1: (groupid=0, jobs=4): err= 0:\n  read: IOPS=16.4k, BW=1024MiB/s\n";
    assert_eq!(rows(job, &["op", "threads"]), ["randread,4"]);
    let summary = text_of("summary.json").replace('\n', "") + "\n";
    assert_eq!(rows(&summary.repeat(2), &["clients"]), ["2"; 4]);
    let dumped = text_of("verbose.txt") + &"00: 86 80\n10: 00 00\n".repeat(40);
    assert_eq!(warnings(&dumped), warnings(&text_of("verbose.txt")));
}

/// The lines of two hosts in turn, each after its host's name in `form`.
fn interleaved(form: &str, first: &str, second: &str) -> String {
    let [a, b] = ["node-1", "node-2"].map(|host| form.replace("HOST", host));
    first.lines().zip(second.lines()).map(|(first, second)| format!("{a}{first}\n{b}{second}\n")).collect()
}

#[test]
fn the_mixed_lines_of_several_hosts_are_told_apart() {
    for form in ["HOST: ", "[pod/HOST/main] ", "HOST  | ", "Mar  1 09:15:00 HOST bench[12]: "] {
        for name in RESULTS.into_iter().chain(["gdsio.log"]) {
            let (text, alone) = (interleaved(form, &text_of(name), &text_of(name)), rows(&text_of(name), &COLUMNS));
            assert_eq!(rows(&text, &COLUMNS), [&alone[..], &alone].concat(), "{name} after {form}");
            assert!(warnings(&text).contains("2 hosts, and each row is one host's"), "{name} after {form}");
        }
    }
    for name in ["drives.txt", "gdscheck.txt", "ibstat.txt", "topo.txt", "tree.txt", "verbose.txt"] {
        let text = interleaved("HOST: ", &text_of(name), &text_of(name).replace("200", "100").replace("16", "8"));
        assert_eq!(machine(&[&text]), machine(&[&text_of(name)]), "{name}");
        assert!(warnings(&text).contains("only that of node-1 is read"), "{name}");
    }
    let phase = |mib_s| format!("READ Elapsed time : 1s 1s\nThroughput MiB/s : 1 {mib_s}\n");
    let both = format!("$ pdsh elbencho -r -t 3 --direct /f\n{}", interleaved("HOST: ", &phase(1024), &phase(2048)));
    assert_eq!(rows(&both, &["threads", "gib_s"]), ["3,1", "3,2"]);
}

#[test]
fn a_launchers_copies_of_a_tool_that_measures_alone_are_named() {
    for (command, name) in [
        ("elbencho -r /f", "elbencho.txt"),
        ("fio --name=a", "fio.txt"),
        ("gdsio -D /f", "gdsio.log"),
        ("ib_read_bw far", "perftest.txt"),
        ("nvbandwidth -v", "nvbandwidth.txt"),
        ("p2pBandwidthLatencyTest", "p2p.txt"),
    ] {
        let under = |launcher| warnings(&format!("$ {launcher} {command}\n{}", text_of(name)));
        assert!(under("srun -N 2 --ntasks-per-node=3").contains("input:1: 6 copies ran at once"), "{name}");
        assert!(!under("mpirun -np 1").contains("copies ran"), "{name}");
    }
}

#[test]
fn outputs_in_a_row_give_the_rows_of_each() {
    let sorted = |mut rows: Vec<String>| {
        rows.sort();
        rows
    };
    let each = RESULTS.map(|name| rows(&text_of(name), &COLUMNS));
    for (name, alone) in RESULTS.iter().zip(&each) {
        assert_eq!(rows(&text_of(name).repeat(2), &COLUMNS), [&alone[..], alone].concat(), "{name}");
    }
    assert_eq!(sorted(rows(&RESULTS.map(text_of).concat(), &COLUMNS)), sorted(each.concat()));
}

#[test]
fn a_machine_that_is_pasted_twice_is_counted_once() {
    for name in ["drives.txt", "gdscheck.txt", "ibstat.txt", "topo.txt", "tree.txt", "verbose.txt"] {
        assert_eq!(machine(&[&text_of(name).repeat(2)]), machine(&[&text_of(name)]), "{name}");
    }
}

#[test]
fn a_run_does_not_take_the_settings_of_the_one_before() {
    for (name, second, wanted) in [
        ("elbencho.txt", "OPERATION RESULT TYPE\nREAD Elapsed ms : 9 9\nThroughput MiB/s : 1 1024\n", "read,,"),
        ("ior.txt", "access bw(MiB/s)\nread 1024\n", "read,,"),
        ("ior.txt", "Max Write: 1024.00 MiB/sec\n", "write,,"),
        ("nixlbench.txt", "Block Size (B)  Batch Size  B/W (GB/Sec)\n4096 1 2.0\n", ",,"),
        ("fio.txt", "b: (groupid=0, jobs=4): err= 0:\n  read: IOPS=1024, BW=1024MiB/s\n", "read,CPUONLY,4"),
    ] {
        let found = rows(&(text_of(name) + second), &["op", "xfer", "threads"]);
        assert_eq!((found.len(), found.last().unwrap().as_str()), (rows(&text_of(name), &[]).len() + 1, wanted));
    }
    let refused = format!("Device=0 CANNOT Access Peer Device=1\n{}", text_of("p2p.txt"));
    let both = rows(&format!("{refused}Device=0 CAN Access Peer Device=1\n{}", text_of("p2p.txt")), &["xfer"]);
    assert_eq!(both[6..], rows(&text_of("p2p.txt"), &["xfer"]));
}

#[test]
fn a_gdsio_result_takes_nothing_from_a_command_that_asked_for_another() {
    for (options, op, threads, wanted) in
        [("", "WRITE", 8, "2,4"), ("", "READ", 8, "1,"), ("-V", "READ", 8, "2,4"), ("", "WRITE", 6, "1,")]
    {
        let text = format!(
            "$ gdsio -D /a -d 0 -w 4 -D /b -d 1 -w 4 -s 4G -i 1M -x 0 -I 1 {options}\n\
            IoType: {op} XferType: GPUD Threads: {threads} IOSize: 1024(KiB) Throughput: 8 GiB/sec, Avg_Latency: 976 usecs\n"
        );
        assert_eq!(rows(&text, &["gpus", "file_gib"]), [wanted], "{text}");
    }
}

#[test]
fn a_figure_that_no_row_may_have_is_named_at_once() {
    let text = "access bw(MiB/s)\nread 9000000000\n";
    assert!(warnings(text).contains("edit the rows before you use them: `gib_s` cannot be"));
}

#[test]
fn a_launcher_says_how_many_of_iors_tasks_ran_where() {
    for (launcher, wanted, is_assumed) in [
        ("mpirun -np 12", "1,12", true),
        ("mpirun -np 12 --map-by ppr:4:node \\\n\n  --bind-to core", "3,4", false),
        ("/opt/mpi/bin/mpiexec.hydra -n 12 -hosts a,b", "2,6", false),
        ("mpirun -n 12 -N 6", "2,6", false),
        ("srun -N 6 -n 12", "6,2", false),
        ("srun --nodes=3 --ntasks-per-node=8", "3,8", false),
    ] {
        let text = format!("$ {launcher} ./ior -Fw -t 4m\nMax Write: 2048.00 MiB/sec (2147.48 MB/sec)\n");
        assert_eq!(rows(&text, &["clients", "threads", "io_kib", "flags"]), [format!("{wanted},4096,")]);
        assert_eq!(warnings(&text).contains("one is assumed"), is_assumed, "{launcher}");
    }
}

#[test]
fn the_end_of_an_output_gives_all_that_it_shows() {
    let summary =
        "Operation Max(MiB) Min(MiB) Mean(MiB) #Tasks tPN fPP xsize API\nread 3072 1024 2048 16 4 0 65536 POSIX\n";
    assert_eq!(rows(summary, &COLUMNS), ["ior,read,,,4,4,64,shared-file,2"]);
    for (reordered, may_be_cached) in [("0 0", true), ("1 0", false), ("0 1", false)] {
        let text = format!("Operation Max(MiB) reord reordrand\nwrite 1024 {reordered}\nread 9000 {reordered}\n");
        assert_eq!(warnings(&text).contains("without -C"), may_be_cached, "{text}");
    }
    let old = "access bw(MiB/s)\nread 1024\nOperation Max (MiB) Min (MiB)\nread 1024 1024\nMax Read: 1024 MiB/sec\n";
    assert_eq!(rows(old, &["op", "gib_s"]), ["read,1"]);
    let phase = "WRITE Elapsed time : 1s 1s\n IOPS : 1 8191\n Throughput MiB/s : 1 2048\n";
    assert_eq!(rows(phase, &["op", "io_kib"]), ["write,256"]);
    assert_eq!(rows("elbencho -r -t 2 --direct f\n Throughput MiB/s : 1 2048\n", &["op", "threads"]), ["read,2"]);
    let table = " #bytes #iterations BW peak[MiB/sec] BW average[MiB/sec]\n 4096 10 0.00 1024.00\n";
    let command = "ib_read_bw -bF -q 4 --use_cuda=0 far\n";
    assert_eq!(rows(&format!("{command}{table}"), &COLUMNS), ["ib_read_bw,read,GPU_GPU,,,4,4,bidirectional,1"]);
    let command = "nixlbench --backend POSIX --storage_enable_direct --op_type=READ\n";
    let table = "Block Size (B)  Batch Size  B/W (GB/Sec)\n4096 1 2.0\n";
    assert_eq!(rows(&format!("{command}{table}"), &["op", "xfer", "threads"]), ["read,CPUONLY,1"]);
}

#[test]
fn what_is_cut_off_follows_from_what_is_left_or_is_named() {
    let table = "#bytes #iterations BW peak[MiB/sec] BW average[MiB/sec]\n4096 10 0 1024\n";
    let addresses = " local address: LID 01\n".repeat(3) + &" remote address: LID 02\n".repeat(3);
    for (text, wanted, doubt) in [
        (format!("{addresses}{table}"), "3,4", None),
        (table.to_owned(), "1,4", Some("how many queue pairs")),
        ("access bw(MiB/s) IOPS\nread 2046.1 1024.5\n".to_owned(), ",2048", None),
        ("access bw(MiB/s) IOPS\nread 900.0 4200\n".to_owned(), ",", Some("how large a transfer")),
        ("ior -F -w\nMax Write: 1024 MiB/sec\n".to_owned(), ",256", None),
        ("ior -F ...\nMax Write: 1024 MiB/sec\n".to_owned(), ",", Some("how large a transfer")),
    ] {
        assert_eq!(rows(&text, &["threads", "io_kib"]), [wanted], "{text}");
        let found =
            ["how many queue pairs", "how large a transfer"].into_iter().find(|it| warnings(&text).contains(it));
        assert_eq!(found, doubt, "{text}");
    }
}

#[test]
fn a_command_in_a_container_is_read() {
    let command = "docker run --rm -it --gpus all lab/elbencho:v3-cuda -r -t 4 --gds --gpuids 0,1 /mnt/f\n";
    assert_eq!(rows(&format!("{command}Throughput MiB/s : 1 1024\n"), &["xfer", "gpus", "threads"]), ["GPUD,2,4"]);
}

#[test]
fn what_a_shells_variable_or_a_cut_hides_in_a_command_is_named() {
    let (phase, table) = ("Throughput MiB/s : 1 1024", "Block Size (B)  Batch Size  B/W (GB/Sec)\n4096 1 2.0");
    let rates = "  read: IOPS=1024, BW=1024MiB/s";
    for (command, output, named) in [
        ("elbencho -r -t$n --iodepth ${depth} /f", phase, "the value of `t`, `iodepth`;"),
        ("elbencho -r ... /f", phase, "`...` can hide options"),
        ("elbencho -r $EXTRA_ARGS /f", phase, "`$EXTRA_ARGS` can hide options"),
        ("nixlbench --op_type $op --pipeline_depth=$n", table, "the value of `op_type`, `pipeline_depth`;"),
        ("fio --name=a --direct=1 --rw=$rw --iodepth=$n", rates, "the value of `rw`, `iodepth`;"),
        ("fio --name=a --direct=1 --numjobs=$n", rates, "how many jobs"),
        ("gdsio -D /f ...", &text_of("gdsio.log"), "`...` can hide options"),
    ] {
        let text = format!("$ {command}\n{output}\n");
        assert!(warnings(&text).contains(named), "{text}: {}", warnings(&text));
        assert!(rows(&text, &["op"]).first().is_some_and(|op| !op.contains('$')), "{text}");
    }
    assert_eq!(warnings(&format!("elbencho -r --direct $TARGET\n{phase}\n")), "[]");
    let announced = "a: (g=0): rw=randread, bs=(R) 1MiB-1MiB, (W) 1MiB-1MiB, ioengine=libaio, iodepth=8";
    assert_eq!(warnings(&format!("fio --name=a --direct=1 --rw=$rw --iodepth=$n\n{announced}\n{rates}\n")), "[]");
}

#[test]
fn nvbandwidths_test_is_named_above_its_matrix_or_below_or_by_its_title() {
    let matrix = |ends: &str| format!("memcpy CE {ends}(column) bandwidth (GB/s)\n  0  1 ... 7\n0 N/A 20.0 ... 30.0\n");
    let (between, to_host) = (matrix("GPU(row) -> GPU"), matrix("CPU(row) <- GPU"));
    for (text, wanted) in [
        (between.clone(), &["read,P2P,0>1", "read,P2P,0>7"][..]),
        (format!("Running host_to_all_memcpy_ce.\n{to_host}{between}"), &["read,P2P,0>1", "read,P2P,0>7"]),
        (format!("{to_host}\nSUM device_to_host_memcpy_ce 50.0\n"), &["write,D2H,gpu=1", "write,D2H,gpu=7"]),
        (format!("{to_host}\nSUM all_to_host_memcpy_ce 50.0\n"), &[]),
        (format!("nvbandwidth -t all_to_host_memcpy_ce\n{to_host}"), &[]),
    ] {
        assert_eq!(rows(&text, &["op", "xfer", "flags"]), wanted, "{text}");
    }
    assert!(warnings(&to_host).contains("nothing names the test"));
}

#[test]
fn a_file_of_another_kind_gets_its_name_however_it_is_laid_out() {
    let event = |category| serde_json::json!({"name": "read", "cat": category, "pid": 1, "ts": 1});
    let matrix = "memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)";
    for (json, name) in [
        (serde_json::json!({"traceEvents": [event("cpu_op")]}), "a PyTorch or Chrome profile"),
        (serde_json::json!({"traceEvents": [event("POSIX")]}), "a DFTracer trace in one JSON document"),
        (serde_json::json!({"nvbandwidth": {"testcases": [{"bandwidth_description": matrix}]}}), "nvbandwidth's JSON"),
        (serde_json::json!({"num_hidden_layers": 2, "properties": 1}), "Hugging Face"),
        (serde_json::json!({"tests": [{"Results": [{"access": "read", "bwMiB": 9}]}]}), "IOR's JSON"),
        (serde_json::json!({"Devices": [{"DevicePath": "/dev/nvme0n1"}]}), "nvme list"),
    ] {
        for text in [json.to_string(), format!("{json:#}")] {
            let sandbox = Sandbox::new();
            sandbox.write("input", &text).write("s.toml", "topology = 'workstation'\njob.a.trace = 'input'");
            for args in
                [&["import", "input"][..], &["run", "s.toml"], &["explain", "workstation", "--measured", "input"]]
            {
                let message = sandbox.refusal(args);
                assert!(message.contains(name), "{text}: {message}");
            }
        }
    }
}
