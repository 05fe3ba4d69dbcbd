use super::*;

#[test]
fn sizes_are_read_as_people_write_them() {
    for text in ["1M", "1m", "1MiB", "1 mib", "1024 K", "1048576 B", " 1,0 MiB ", "1_024 KiB"] {
        assert_eq!(text.parse(), Ok(Bytes::mib(1)), "{text}");
    }
    assert_eq!("3.84 TB".parse(), Ok(Bytes(3_840_000_000_000)));
}

#[test]
fn the_case_of_the_b_tells_bits_from_bytes() {
    for text in ["200 Gb/s", "200Gbps", "200 gbps", "200 Gbit/s", "25 GB/s", "25GBps", "25000 MB/sec"] {
        assert_eq!(text.parse(), Ok(Rate(25e9)), "{text}");
    }
    assert_eq!("1 gib/s".parse::<Rate>().unwrap().gib_s(), 1.0);
}

#[test]
fn ambiguous_and_absurd_quantities_name_their_cause() {
    assert!("7 gb/s".parse::<Rate>().unwrap_err().contains("bytes or bits"));
    assert!("7 GBPS".parse::<Rate>().unwrap_err().contains("bytes or bits"));
    assert!("1,024 KiB".parse::<Bytes>().unwrap_err().contains("decimals or thousands"));
    assert!("80".parse::<Time>().unwrap_err().contains("no unit"));
    assert!("-1 s".parse::<Time>().unwrap_err().contains("negative"));
    assert!("1e9 s".parse::<Time>().unwrap_err().contains("limit"));
    assert!("0 GB/s".parse::<Rate>().is_err());
    assert!("inf GB/s".parse::<Rate>().is_err());
    assert!("1 é".parse::<Bytes>().is_err());
}

#[test]
fn times_and_operation_rates_are_read() {
    for text in ["80 us", "80µs", "80 μs", "0.08 MS", "8e-5 s"] {
        assert_eq!(text.parse(), Ok(Time::micros(80)), "{text}");
    }
    for text in ["800k", "800 k/s", "0.8M IOPS", "800000"] {
        assert_eq!(text.parse(), Ok(PerSecond(8e5)), "{text}");
    }
}

#[test]
fn a_link_carries_its_lanes_less_the_packet_overhead() {
    for text in ["gen4 x16", "PCIe 4.0 x16", "Gen4x16", "PCIe Gen 4 ×16"] {
        assert_eq!(text.parse(), Ok(Pcie { generation: 4, lanes: 16 }), "{text}");
    }
    // 16 lanes x 16 GT/s x 128/130 / 8 = 31.51 GB/s; x 256/280 = 28.81 GB/s.
    let rate = Pcie { generation: 4, lanes: 16 }.useful_rate(Bytes(256));
    assert!((rate.0 / 28.81e9 - 1.0).abs() < 1e-3);
}

#[test]
fn printed_quantities_read_back() {
    assert_eq!(Bytes::kib(512).to_string(), "512 KiB");
    assert_eq!(Time::micros(1500).to_string(), "1.5 ms");
    assert_eq!(Rate(7e9).to_string().parse(), Ok(Rate(7e9)));
    assert_eq!(PerSecond(1.2e6).to_string().parse(), Ok(PerSecond(1.2e6)));
}
