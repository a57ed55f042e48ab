//! Making a failing program smaller through its bytes, so that it stays valid and defined.

use crate::{Dialect, Program};

/// Bytes for a program that is as small as can be found, and for which `fails` still holds.
pub fn shrink(bytes: &[u8], dialect: Dialect, mut fails: impl FnMut(&[u8]) -> bool) -> Vec<u8> {
    let size = |bytes: &[u8]| Program::new(bytes, dialect).text().len();
    let (mut best, mut least) = (bytes.to_vec(), size(bytes));
    let mut attempt = |best: &mut Vec<u8>, candidate: Vec<u8>| {
        let size = size(&candidate);
        let is_better = size < least && fails(&candidate);
        if is_better {
            (*best, least) = (candidate, size);
        }
        is_better
    };
    let mut shrank = true;
    while std::mem::take(&mut shrank) {
        let mut tried = 0;
        loop {
            let mut spans = Program::new(&best, dialect).spans;
            spans.sort_by_key(|span| std::cmp::Reverse(span.len()));
            let Some(span) = spans.get(tried) else { break };
            let (before, after) = (best[..span.start].to_vec(), best[span.end..].to_vec());
            // Nothing, the simplest choice, or one of its own parts may take its place.
            let parts = spans[tried + 1..].iter().filter(|part| span.start <= part.start && part.end <= span.end);
            let mut middles = vec![vec![], vec![0], vec![0; 3]];
            middles.extend(parts.take(4).map(|part| best[part.clone()].to_vec()));
            if middles.iter().any(|middle| attempt(&mut best, [&before[..], middle, &after].concat())) {
                shrank = true;
            } else {
                tried += 1;
            }
        }
        for at in 0..best.len() {
            let mut candidate = best.clone();
            if std::mem::take(&mut candidate[at]) != 0 {
                shrank |= attempt(&mut best, candidate);
            }
        }
    }
    best
}
