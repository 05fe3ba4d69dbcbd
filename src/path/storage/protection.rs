//! Parity or copies: what they cost, and how many failures they survive.

use crate::input::{Located, Result};

/// The most copies of a byte that protection may write.
const MAX_AMPLIFICATION: f64 = 8.0;

/// The chunks of one stripe. Copies count as parity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Protection {
    data: usize,
    parity: usize,
}

impl Protection {
    pub const NONE: Self = Self { data: 1, parity: 0 };

    /// Reads `"8+2"`, `"3x"` or `"none"`.
    pub fn parse(written: &Located<String>) -> Result<Self> {
        let text = written.to_lowercase().replace(' ', "");
        let whole = |digits: &str| digits.parse::<u16>().ok().map(usize::from);
        let chunks = match text.split_once('+') {
            Some((data, parity)) => whole(data).zip(whole(parity)),
            None if text == "none" => Some((1, 0)),
            None => whole(text.trim_matches('x')).and_then(|copies| Some((1, copies.checked_sub(1)?))),
        };
        let protection = chunks.map(|(data, parity)| Self { data, parity });
        protection.filter(|it| it.amplification() <= MAX_AMPLIFICATION).ok_or_else(|| {
            written
                .origin
                .error(format!("`{}` is not a usable protection", written.value))
                .help("write data plus parity, like \"8+2\", or up to 8 copies, like \"3x\"")
        })
    }

    #[inline]
    pub fn data_chunks(self) -> usize {
        self.data
    }

    /// Bytes stored for each byte written.
    #[inline]
    pub fn amplification(self) -> f64 {
        (self.data + self.parity) as f64 / self.data as f64
    }

    /// Whether the unluckiest stripe can still be read, where stripes spread evenly over `servers` and their
    /// `targets`. `failed` gives the server of each failed target.
    pub fn survives(self, servers: usize, targets: usize, failed: impl Iterator<Item = u32>) -> bool {
        let width = self.data + self.parity;
        let (on_a_server, on_a_target) = (width.div_ceil(servers), width.div_ceil(targets));
        let mut lost: Vec<(u32, usize)> = Vec::new();
        for server in failed {
            match lost.iter_mut().find(|(known, _)| *known == server) {
                Some((_, chunks)) => *chunks = (*chunks + on_a_target).min(on_a_server),
                None => lost.push((server, on_a_target)),
            }
            if lost.iter().map(|(_, chunks)| chunks).sum::<usize>() > self.parity {
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Protection> {
        Protection::parse(&Located { value: text.to_owned(), origin: Default::default() })
    }

    #[test]
    fn a_stripe_survives_as_many_lost_chunks_as_it_has_parity() {
        for (text, servers, targets, failed, survives) in [
            ("none", 4, 4, &[0][..], false),
            ("2x", 4, 16, &[0, 0, 0, 0], true),
            ("2x", 4, 16, &[0, 1], false),
            ("8+2", 1, 10, &[0, 0], true),
            ("8+2", 1, 10, &[0, 0, 0], false),
            ("8+2", 4, 4, &[0], false),
            ("8+2", 5, 5, &[0], true),
            ("8+2", 10, 10, &[0, 7], true),
        ] {
            let found = parse(text).unwrap().survives(servers, targets, failed.iter().copied());
            assert_eq!(found, survives, "{text} on {servers} servers without {failed:?}");
        }
    }

    #[test]
    fn a_protection_without_data_or_with_too_many_copies_is_refused() {
        assert!(["0+2", "0+0", "0x", "9x", "8+"].iter().all(|text| parse(text).is_err()));
        assert_eq!(parse("8 + 2").unwrap().amplification(), 1.25);
    }
}
